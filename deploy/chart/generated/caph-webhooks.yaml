# Generated from the code.
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: caph-mutating-webhook-configuration
  webhooks:
  - name: mutation.hcloudmachine.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /mutate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudmachine
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hcloudmachines
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: caph-validating-webhook-configuration
  webhooks:
  - name: validation.hetznercluster.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznercluster
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hetznerclusters
  - name: validation.hetznerclustertemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerclustertemplate
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hetznerclustertemplates
  - name: validation.hcloudmachine.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudmachine
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hcloudmachines
  - name: validation.hcloudmachinetemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudmachinetemplate
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hcloudmachinetemplates
  - name: validation.hcloudremediation.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudremediation
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hcloudremediations
  - name: validation.hcloudremediationtemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudremediationtemplate
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hcloudremediationtemplates
  - name: validation.hetznerbaremetalhost.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalhost
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hetznerbaremetalhosts
  - name: validation.hetznerbaremetalmachine.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalmachine
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hetznerbaremetalmachines
  - name: validation.hetznerbaremetalmachinetemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: >-
          /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalmachinetemplate
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hetznerbaremetalmachinetemplates
  - name: validation.hetznerbaremetalremediation.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalremediation
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hetznerbaremetalremediations
  - name: validation.hetznerbaremetalremediationtemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: caph-system
        name: caph-webhook-service
        path: >-
          /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalremediationtemplate
    failurePolicy: Fail
    sideEffects: None
    rules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - v1beta1
      operations:
      - CREATE
      - UPDATE
      resources:
      - hetznerbaremetalremediationtemplates
