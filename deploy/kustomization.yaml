# flaketrail on OpenShift. docs/deploy.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - image.yaml
  - postgres.yaml
  - web.yaml
  - worker.yaml
  - network.yaml

labels:
  - pairs:
      app.kubernetes.io/name: flaketrail
    includeSelectors: true

# Settings of the web and worker pods; changing one restarts them.
configMapGenerator:
  - name: flaketrail
    literals:
      # Set this to a host under your cluster's application domain.
      - FLAKETRAIL_PUBLIC_URL=https://flaketrail.apps.example.com
      # The password comes from PGPASSWORD.
      - FLAKETRAIL_DATABASE_URL=postgres://flaketrail@flaketrail-postgres/flaketrail

replacements:
  - source:
      kind: ConfigMap
      fieldPath: data.FLAKETRAIL_PUBLIC_URL
      options: {delimiter: /, index: 2}
    targets:
      - select: {kind: Route}
        fieldPaths: [spec.host]
