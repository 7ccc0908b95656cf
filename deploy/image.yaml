# The cluster builds the image from a checkout: oc start-build flaketrail --from-repo=. --follow
apiVersion: image.openshift.io/v1
kind: ImageStream
metadata:
  name: flaketrail
---
apiVersion: build.openshift.io/v1
kind: BuildConfig
metadata:
  name: flaketrail
spec:
  source:
    type: Binary
    binary: {}
  strategy:
    type: Docker
    dockerStrategy:
      dockerfilePath: deploy/Dockerfile
      buildArgs:
        - {name: POSTGRES, value: "15"} # the server's version, in postgres.yaml
  output:
    to:
      kind: ImageStreamTag
      name: flaketrail:latest
  resources:
    requests: {cpu: "1", memory: 2Gi}
