apiVersion: v1
kind: Service
metadata: { name: reidstream }
spec:
  selector: { app: reidstream-matcher }
  ports:
    - { name: workers, port: 5555 }
    - { name: http, port: 8080 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: reidstream-matcher }
spec:
  replicas: 1 # A site has one gallery.
  serviceName: reidstream
  selector:
    matchLabels: { app: reidstream-matcher }
  template:
    metadata:
      labels: { app: reidstream-matcher }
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
        - name: matcher
          image: reidstream
          # Events stay out of the cluster's logs, where retention and `forget` would not reach them.
          command: [sh, -c, 'exec reidstream "$@" >/dev/null', reidstream]
          args: [matcher, --config, /etc/reidstream/matcher.toml]
          ports:
            - { name: workers, containerPort: 5555 }
            - { name: http, containerPort: 8080 }
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 150 }
          # Slower than the supervisor, which replaces a stalled matcher by itself.
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 12 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/reidstream }
            - { name: keys, mountPath: /run/secrets/keys }
            - { name: tokens, mountPath: /run/secrets/tokens }
            - { name: state, mountPath: /var/lib/reidstream }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: reidstream-matcher } }
        - { name: tokens, secret: { secretName: reidstream-tokens } }
        - { name: tmp, emptyDir: {} }
        - name: keys
          secret:
            secretName: reidstream-keys
            items:
              - { key: matcher.secret, path: matcher.secret }
              - { key: workers.public, path: allowed/workers.public }
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce] # A block device: SQLite's log does not work on a network file system.
        resources:
          requests: { storage: 8Gi }
