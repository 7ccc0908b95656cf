apiVersion: v1
kind: Service
metadata:
  name: flaketrail
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: flaketrail-tls
spec:
  selector: {app.kubernetes.io/component: web}
  ports:
    - {name: https, port: 443, targetPort: https}
    # Past the proxy, for programs in the project: reading is open, writing needs a token.
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: flaketrail
  annotations:
    haproxy.router.openshift.io/timeout: 5m
spec:
  host: taken-from-the-public-url
  to: {kind: Service, name: flaketrail}
  port: {targetPort: https}
  tls:
    termination: reencrypt
    insecureEdgeTerminationPolicy: Redirect
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: flaketrail
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: flaketrail}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8443}]
    - ports: [{port: 8080}]
      from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: openshift-user-workload-monitoring}
    - ports: [{port: 5432}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: flaketrail}
