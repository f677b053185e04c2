# For promtool. Each alert is silent on what is ordinary and before its time, and then fires.
rule_files: [../../../../deploy/chart/files/alerts.yaml]
tests:
  - name: a standby is not a leader, and a controller that is gone is none either
    interval: 1m
    input_series:
      - {series: 'herdsman_leader{job="herdsman", pod="a"}', values: 1x9 0x9 1x9 stale}
      - {series: 'herdsman_leader{job="herdsman", pod="b"}', values: 0x29 stale}
      - {series: 'herdsman_leader{job="another"}', values: 1x60}
    promql_expr_test:
      - {eval_time: 14m, expr: &leader 'count(ALERTS{alertname="HerdsmanHasNoLeader", alertstate="firing"})'}
      - {eval_time: 16m, expr: *leader, exp_samples: &one [{labels: "{}", value: 1}]}
      - {eval_time: 25m, expr: *leader}
      - {eval_time: 40m, expr: *leader, exp_samples: *one}
  - name: a brief freeze passes
    interval: 1m
    input_series:
      - {series: 'herdsman_frozen{job="herdsman"}', values: 1x3 0x5 1x10}
    promql_expr_test:
      - {eval_time: 12m, expr: &frozen 'count(ALERTS{alertname="HerdsmanIsFrozen", alertstate="firing"})'}
      - {eval_time: 16m, expr: *frozen, exp_samples: *one}
  - name: each wait has one alert, and healthy machines have none
    interval: 1m
    input_series:
      - {series: 'herdsman_machines{job="herdsman", pool="a", phase="Running"}', values: 9x60}
      - {series: 'herdsman_machines{job="herdsman", pool="a", reason="MaintenanceScheduled"}', values: 1x60}
      - {series: 'herdsman_machines{job="herdsman", pool="a", reason="RepairSuspended"}', values: 3x60}
      - {series: 'herdsman_machines{job="herdsman", pool="a", reason="Superseded"}', values: 1x60}
      - {series: 'herdsman_machines{job="herdsman", pool="b", reason="CapacityExhausted"}', values: 2x60}
    promql_expr_test:
      - {eval_time: 3m, expr: 'count(ALERTS{alertname="HerdsmanSuspendedRepair", alertstate="firing"})', exp_samples: *one}
      - {eval_time: 14m, expr: &superseded 'count(ALERTS{alertname="HerdsmanWasSuperseded", alertstate="firing"})'}
      - {eval_time: 16m, expr: *superseded, exp_samples: *one}
    alert_rule_test:
      - {eval_time: 29m, alertname: HerdsmanMachinesAreStuck}
      - eval_time: 31m
        alertname: HerdsmanMachinesAreStuck
        exp_alerts:
          - exp_labels: {severity: warning, job: herdsman, pool: b, reason: CapacityExhausted}
            exp_annotations:
              summary: Machines of pool b have waited for half an hour (CapacityExhausted).
              description: Run herdsman status, and then herdsman explain for the remedy.
  - name: a condition that is False while all is well is no trouble
    interval: 1m
    input_series:
      - {series: 'herdsman_cluster_condition{job="herdsman", name="a", condition="Deleting"}', values: 0x60}
      - {series: 'herdsman_cluster_condition{job="herdsman", name="b", condition="Ready"}', values: 1x9 0x50}
    promql_expr_test:
      - {eval_time: 35m, expr: &unready 'count(ALERTS{alertname="HerdsmanClusterIsNotReady", alertstate="firing"})'}
      - {eval_time: 45m, expr: *unready, exp_samples: *one}
  - name: one refusal passes, and one every ten minutes does not
    interval: 10m
    input_series:
      - {series: 'herdsman_cloud_calls_total{job="herdsman", action="Once", outcome="Credentials"}', values: 0 1x9}
      - {series: 'herdsman_cloud_calls_total{job="herdsman", action="Often", outcome="Permission"}', values: 0+1x9}
    promql_expr_test:
      - eval_time: 50m
        expr: count by (action) (ALERTS{alertname="HerdsmanCloudRefusesCredentials", alertstate="firing"})
        exp_samples: [{labels: '{action="Often"}', value: 1}]
  - name: only the cloud that fails most calls, or queues without a break, is named
    interval: 1m
    input_series:
      - {series: 'herdsman_cloud_calls_total{job="herdsman", provider="aws", outcome="Ok"}', values: 0+9x60}
      - {series: 'herdsman_cloud_calls_total{job="herdsman", provider="aws", outcome="Unavailable"}', values: 0+1x60}
      - {series: 'herdsman_cloud_calls_total{job="herdsman", provider="hcloud", outcome="Unavailable"}', values: 0+1x60}
      - {series: 'herdsman_cloud_budget_waiting{job="herdsman", provider="aws"}', values: 500x15 0 500x15}
      - {series: 'herdsman_cloud_budget_waiting{job="herdsman", provider="hcloud"}', values: 1x60}
    promql_expr_test:
      - eval_time: 30m
        expr: count by (provider) (ALERTS{alertname="HerdsmanCloudDoesNotAnswer", alertstate="firing"})
        exp_samples: &hcloud [{labels: '{provider="hcloud"}', value: 1}]
      - eval_time: 30m
        expr: count by (provider) (ALERTS{alertname="HerdsmanIsRateLimited", alertstate="firing"})
        exp_samples: *hcloud
  - name: an orphan that is about to be collected needs nobody
    interval: 1m
    input_series:
      - {series: 'herdsman_stray_vms{job="herdsman", reason="InGrace"}', values: 1x130}
      - {series: 'herdsman_stray_vms{job="herdsman", reason="NoOwner"}', values: 0x59 1x70}
    promql_expr_test:
      - {eval_time: 110m, expr: &strays 'count(ALERTS{alertname="HerdsmanFoundStrayVms", alertstate="firing"})'}
      - {eval_time: 125m, expr: *strays, exp_samples: *one}
