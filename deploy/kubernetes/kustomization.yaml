# kubectl create secret generic stream-miner --from-literal=http-token="$(openssl rand -hex 32)"
# kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workers.yaml
  - api.yaml
images:
  # Add newName: where you pushed the image of deploy/Dockerfile.
  - name: stream-miner
    newTag: 0.2.0
# Its name carries a hash, so a change of settings restarts the pods.
configMapGenerator:
  - name: stream-miner
    files:
      - settings.toml
