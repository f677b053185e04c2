{{- $isCaph := eq .Values.controller "caph" }}
{{- $hasKubeconfig := and (not $isCaph) (eq .Values.mcm.target "kubeconfig") }}
{{- $repository := required "image.repository is required: build the Containerfile, and name the result" .Values.image.repository }}
{{- $probePort := ternary "healthz" "metrics" $isCaph -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "herdsman.metadata" (list . "controller-manager") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "herdsman.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "herdsman.selector" . | nindent 8 }}
        {{- include "herdsman.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "herdsman.controllerName" . | quote }}
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/herdsman, {{ .Values.controller }}]
          args:
            {{- with include "herdsman.watchNamespace" . }}
            - {{ print "--namespace=" . | quote }}
            {{- end }}
            {{- if $isCaph }}
            - --metrics-bind-address=:8080
            {{- else }}
            - --control-kubeconfig=inClusterConfig
            - --target-kubeconfig={{ get (dict "kubeconfig" "/etc/herdsman/target/kubeconfig" "none" "none") .Values.mcm.target }}
            {{- with .Values.mcm.bootstrapTokenGroups }}
            - {{ print "--bootstrap-token-auth-extra-groups=" (join "," .) | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: {{ ternary 8080 10258 $isCaph }}}
            {{- if $isCaph }}
            - {name: healthz, containerPort: 9440}
            - {name: webhook-server, containerPort: 9443}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: {{ $probePort }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: {{ $probePort }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- $mounts := .Values.extraVolumeMounts }}
          {{- $volumes := .Values.extraVolumes }}
          {{- if or $isCaph $hasKubeconfig }}
          {{- $path := ternary "/tmp/k8s-webhook-server/serving-certs" "/etc/herdsman/target" $isCaph }}
          {{- $secret := ternary (print (include "herdsman.name" .) "-webhook-server-cert") .Values.mcm.targetKubeconfigSecret $isCaph }}
          {{- $secret = required "mcm.targetKubeconfigSecret is required when mcm.target is kubeconfig" $secret }}
          {{- $mounts = append $mounts (dict "name" "credentials" "mountPath" $path "readOnly" true) }}
          {{- $volumes = append $volumes (dict "name" "credentials" "secret" (dict "secretName" $secret)) }}
          {{- end }}
          {{- with $mounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $volumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "herdsman.selector" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
# The controller may be draining its own Node.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "herdsman.metadata" (list . "controller-manager") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "herdsman.selector" . | nindent 6 }}
{{- end }}
