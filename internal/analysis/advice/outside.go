package advice

import "regexp"

var (
	// outsideError matches a line in which a cloud, a registry or a hosted service refuses or fails.
	// Registries spell toomanyrequests in lower case, and the cluster's API server does not.
	outsideError = regexp.MustCompile(`(?i)QuotaExceeded|QUOTA_EXCEEDED|LimitExceeded|Insufficient\w*Capacity|ZONE_RESOURCE_POOL_EXHAUSTED|` +
		`SkuNotAvailable|\b(?:Zonal)?AllocationFailed|(?-i:toomanyrequests)|` +
		`(?:insights|quay\.io|docker\.io|redhat\.(?:com|io)|ci\.openshift\.org|amazonaws\.com|azure\.com|googleapis\.com)` +
		`[^\n]{0,200}(?:(?:code|status|HTTP|answered)\W{1,3}50[0234]\b|50[0234] (?:Internal|Bad Gateway|Service|Gateway))`)
	// clustersOwn only looks like that: a failed Job's reason, and the hosts of the cluster under test.
	clustersOwn = regexp.MustCompile(`BackoffLimitExceeded|\b(?:api|api-int|apps)\.ci-(?:op|ln)-[\w.-]+|\.elb\.[\w.-]+|\.cloudapp\.azure\.com`)
)

// blamesOutside reports whether a failure's text holds the error of a service outside the cluster.
func blamesOutside(text string) bool {
	return outsideError.MatchString(clustersOwn.ReplaceAllString(text, " "))
}
