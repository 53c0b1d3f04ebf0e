# docs/deploy.md gives the commands that make the secrets. Then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [matcher.yaml, worker.yaml]
images:
  - { name: reidstream, newName: registry.example/reidstream, newTag: 0.1.0 }
configMapGenerator:
  - { name: reidstream-matcher, files: [matcher.toml] }
  - { name: reidstream-worker, files: [worker.toml] }
