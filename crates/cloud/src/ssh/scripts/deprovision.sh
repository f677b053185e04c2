# Argument: boot ID. Every step is tried, whatever became of those before it.
expect_boot "$1"
set +e
{
  timeout 120 kubeadm reset -f
  # The kubelet goes first, or it would start the pods again.
  timeout 60 systemctl disable --now kubelet
  timeout 30 crictl pods -q | timeout 120 xargs -r -n 1 crictl stopp
} >/dev/null
rm -rf /etc/kubernetes /var/run/kubeadm /var/lib/etcd || fail "the cluster's files cannot be removed"
