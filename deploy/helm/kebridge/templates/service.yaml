apiVersion: v1
kind: Service
metadata:
  {{- include "kebridge.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # An instance that is not ready is the one whose metrics matter.
  publishNotReadyAddresses: true
  selector:
    {{- include "kebridge.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.port }}
      targetPort: metrics
