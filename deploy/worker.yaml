# Workers share the ingestion through the database. Scale them freely, to zero too.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flaketrail-worker
  annotations:
    image.openshift.io/triggers: >-
      [{"from": {"kind": "ImageStreamTag", "name": "flaketrail:latest"},
      "fieldPath": "spec.template.spec.containers[?(@.name==\"flaketrail\")].image"}]
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: flaketrail
          image: flaketrail:latest # the trigger resolves it
          args: [worker, "--listen=0.0.0.0:8080"]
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
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
