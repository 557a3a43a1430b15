# Set the image and the servers here, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - worker.yaml
  - api.yaml
  - relay.yaml

# To feed the service from your own topic, set this count to 1, name the topic below, and replace mapping.toml.
replicas:
  - {name: gradewire-relay, count: 0}

images:
  - name: gradewire
    newName: registry.example.org/gradewire
    newTag: 3.0.0

# Passwords and the token go in a Secret named gradewire, under their GRADEWIRE_ names.
configMapGenerator:
  - name: gradewire
    literals:
      - GRADEWIRE_KAFKA=kafka:9092
      - GRADEWIRE_REDIS=redis://redis:6379
      - GRADEWIRE_HTTP=0.0.0.0:8000
      - GRADEWIRE_LOG_FORMAT=json
  - name: gradewire-relay
    literals:
      - topic=site-games
    files:
      - mapping.toml
