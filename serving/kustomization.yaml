# kubectl apply -k serving
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [kubernetes.yaml]
# The generated name ends in a hash of the files, so changing one replaces the pods.
configMapGenerator:
  - name: gnmt-config
    files: [models.config, batching.config, monitoring.config]
