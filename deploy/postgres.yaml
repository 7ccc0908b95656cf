# One Postgres on one volume. To use a managed server, drop this file and change FLAKETRAIL_DATABASE_URL.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: flaketrail-postgres
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flaketrail-postgres
  annotations:
    image.openshift.io/triggers: >-
      [{"from": {"kind": "ImageStreamTag", "namespace": "openshift", "name": "postgresql:15-el9"},
      "fieldPath": "spec.template.spec.containers[?(@.name==\"postgres\")].image"}]
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/component: postgres}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgresql:15-el9 # the trigger resolves it
          env:
            - {name: POSTGRESQL_USER, value: flaketrail}
            - {name: POSTGRESQL_DATABASE, value: flaketrail}
            - {name: POSTGRESQL_MAX_CONNECTIONS, value: "300"}
            - name: POSTGRESQL_PASSWORD
              valueFrom:
                secretKeyRef: {name: flaketrail, key: database-password}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec:
              command: [/usr/libexec/check-container]
            timeoutSeconds: 5
          livenessProbe:
            exec:
              command: [/usr/libexec/check-container, --live]
            initialDelaySeconds: 120
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/pgsql/data}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: flaketrail-postgres}
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: flaketrail-postgres
spec:
  selector: {app.kubernetes.io/component: postgres}
  ports:
    - {name: postgres, port: 5432}
