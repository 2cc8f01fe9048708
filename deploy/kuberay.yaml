# kubectl apply -f deploy/kuberay.yaml
# Untried: see docs/cluster.md. Replace both images with your build of the Dockerfile.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sr-sweep-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: sr-sweep
spec:
  rayVersion: "2.61.0" # the image's: the operator allows tokens and chooses probes by it
  authOptions:
    mode: token # the operator makes a Secret, and gives it to every pod
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # the head runs each job's driver, and leaves the trials to the workers
    template:
      spec:
        securityContext:
          fsGroup: 1000 # or the image's user cannot write to the volume
        containers:
          - name: ray-head
            image: REGISTRY/sr-sweep
            env: &quiet
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9/"}
            resources:
              limits: {cpu: "2", memory: 4Gi}
            volumeMounts:
              - {name: results, mountPath: /home/sweep/sr-sweep}
        volumes:
          - name: results
            persistentVolumeClaim: {claimName: sr-sweep-results}
  workerGroupSpecs:
    - groupName: workers
      replicas: 2
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray-worker
              image: REGISTRY/sr-sweep
              env: *quiet
              resources:
                limits: {cpu: "4", memory: 8Gi}
