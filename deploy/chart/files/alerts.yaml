# Alerts for either controller. The chart puts its own job in place of the one named here.
groups:
  - name: herdsman
    rules:
      - alert: HerdsmanHasNoLeader
        expr: absent(herdsman_leader{job="herdsman"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica leads, so no machine is created, repaired or removed.
          description: Look at the pods and their logs.
      - alert: HerdsmanIsFrozen
        expr: max by (job, namespace) (herdsman_frozen{job="herdsman"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An API server does not answer, or its objects cannot be listed.
          description: The log names the cluster or the kind.
      - alert: HerdsmanSuspendedRepair
        expr: sum by (job, namespace) (herdsman_machines{job="herdsman", reason="RepairSuspended"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: So many Nodes are down that none is replaced.
          description: Look for a shared cause, such as the network or the API server's load balancer.
      - alert: HerdsmanWasSuperseded
        expr: sum by (job, namespace) (herdsman_machines{job="herdsman", reason="Superseded"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Another controller has taken over these machines' VMs.
          description: If the cluster has moved, shut this controller down.
      - alert: HerdsmanMachinesAreStuck
        expr: >-
          sum by (job, namespace, pool, reason)
          (herdsman_machines{job="herdsman", reason!~"|Frozen|RepairSuspended|Superseded|MaintenanceScheduled|Preserved|Paused"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Machines of pool {{ $labels.pool }} have waited for half an hour ({{ $labels.reason }}).
          description: Run herdsman status, and then herdsman explain for the remedy.
      - alert: HerdsmanClusterIsNotReady
        expr: herdsman_cluster_condition{job="herdsman", condition=~"Ready|LoadBalancerTargetsHealthy"} == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.condition }} of HetznerCluster {{ $labels.name }} has been False for half an hour."
          description: Run herdsman explain on it.
      - alert: HerdsmanCloudRefusesCredentials
        expr: >-
          sum by (job, namespace, provider, action)
          (increase(herdsman_cloud_calls_total{job="herdsman", outcome=~"Credentials|Permission"}[30m])) > 0
        for: 35m
        labels: {severity: warning}
        annotations:
          summary: The cloud keeps refusing {{ $labels.action }}.
          description: Correct the credentials in the Secret, or allow the call in the access policy.
      - alert: HerdsmanCloudDoesNotAnswer
        expr: >-
          sum by (job, namespace, provider) (rate(herdsman_cloud_calls_total{job="herdsman", outcome="Unavailable"}[15m]))
          / sum by (job, namespace, provider) (rate(herdsman_cloud_calls_total{job="herdsman"}[15m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most calls to {{ $labels.provider }} go unanswered.
          description: Check the cloud's status page and the controller's route to its API.
      - alert: HerdsmanIsRateLimited
        expr: sum by (job, namespace, provider) (herdsman_cloud_budget_waiting{job="herdsman"}) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Calls to {{ $labels.provider }} have queued for its rate limit for 20 minutes.
          description: Look for another user of the same credentials, or ask for a higher limit.
      - alert: HerdsmanFoundStrayVms
        expr: sum by (job, namespace) (herdsman_stray_vms{job="herdsman", reason!="InGrace"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: VMs that no machine stands for are left running.
          description: Run herdsman orphans, which says why each is kept and can terminate it.
