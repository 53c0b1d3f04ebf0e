# One group of cameras. For more groups, copy this Deployment and its settings under other names.
apiVersion: apps/v1
kind: Deployment
metadata: { name: reidstream-worker }
spec:
  replicas: 1 # A camera has one worker.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: reidstream-worker }
  template:
    metadata:
      labels: { app: reidstream-worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: reidstream
          args: [worker, --config, /etc/reidstream/worker.toml]
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/reidstream }
            - { name: secrets, mountPath: /run/secrets/worker }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: reidstream-worker } }
        - { name: secrets, secret: { secretName: reidstream-worker } }
        - { name: tmp, emptyDir: {} }
