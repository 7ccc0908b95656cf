# The pages and the API, behind the cluster's login.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flaketrail
  annotations:
    serviceaccounts.openshift.io/oauth-redirectreference.primary: >-
      {"kind": "OAuthRedirectReference", "apiVersion": "v1", "reference": {"kind": "Route", "name": "flaketrail"}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flaketrail-web
  annotations:
    image.openshift.io/triggers: >-
      [{"from": {"kind": "ImageStreamTag", "name": "flaketrail:latest"},
      "fieldPath": "spec.template.spec.containers[?(@.name==\"flaketrail\")].image"},
      {"from": {"kind": "ImageStreamTag", "namespace": "openshift", "name": "oauth-proxy:v4.4"},
      "fieldPath": "spec.template.spec.containers[?(@.name==\"oauth-proxy\")].image"}]
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/component: web}
    spec:
      serviceAccountName: flaketrail
      terminationGracePeriodSeconds: 60
      # Service links would set FLAKETRAIL_PORT and the like, which look like settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: flaketrail
          image: flaketrail:latest # the trigger resolves it
          # Probes and Prometheus need the pod's address; only the sidecar comes from loopback.
          args: [serve, "--listen=0.0.0.0:8080", --trusted-proxy=127.0.0.1]
          envFrom:
            - configMapRef: {name: flaketrail}
            - secretRef: {name: flaketrail-credentials, optional: true}
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: flaketrail, key: database-password}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe: # allows ten minutes for migrations
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
        - name: oauth-proxy
          image: oauth-proxy:v4.4 # the trigger resolves it
          args:
            - --provider=openshift
            - --openshift-service-account=flaketrail
            # Lets in whoever may view this project.
            - '--openshift-sar={"namespace":"$(NAMESPACE)","resource":"services","verb":"get"}'
            - --https-address=:8443
            - --http-address=
            - --upstream=http://127.0.0.1:8080
            # As long as the route and flaketrail's commands wait. The default would cut off the saving of a rule.
            - --upstream-timeout=5m
            - --pass-user-headers=true
            - --pass-basic-auth=false
            - --tls-cert=/etc/proxy/tls/tls.crt
            - --tls-key=/etc/proxy/tls/tls.key
            - --cookie-secret-file=/etc/proxy/cookie/secret
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /oauth/healthz, port: https, scheme: HTTPS}
          livenessProbe:
            httpGet: {path: /oauth/healthz, port: https, scheme: HTTPS}
            initialDelaySeconds: 10
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/proxy/tls, readOnly: true}
            - {name: cookie, mountPath: /etc/proxy/cookie, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: tls
          secret: {secretName: flaketrail-tls}
        - name: cookie
          secret:
            secretName: flaketrail
            items:
              - {key: cookie-secret, path: secret}
