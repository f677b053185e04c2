"""A cluster's life through Hetzner's own client. Arguments: endpoint, token, a public key."""

import sys
import time

from hcloud import APIException, Client
from hcloud.load_balancers import (
    LoadBalancerAlgorithm,
    LoadBalancerHealthCheck,
    LoadBalancerHealthCheckHttp,
    LoadBalancerService,
    LoadBalancerTarget,
)
from hcloud.networks import NetworkSubnet

endpoint, token, public_key = sys.argv[1:]
client = Client(token, api_endpoint=endpoint, poll_interval=0.01)


def done(action):
    action.wait_until_finished()


def refusal(call):
    try:
        call()
    except APIException as error:
        return error.code


key = client.ssh_keys.create("admin", public_key)
assert len(client.ssh_keys.get_all()) == 61
assert client.ssh_keys.get_by_fingerprint(key.fingerprint).id == key.id
location = client.locations.get_by_name("nbg1")
arm = client.server_types.get_by_name("cax11")
assert all(place.available for place in arm.locations)
image = client.images.get_by_name_and_architecture("ubuntu-24.04", arm.architecture)
group = client.placement_groups.create("spread", "spread").placement_group
network = client.networks.create("net", "10.0.0.0/16")
done(network.add_subnet(NetworkSubnet("10.0.1.0/24", "cloud", location.network_zone)))


def create(name, **fields):
    return client.servers.create(name, arm, image, location=location, labels={"cluster": "c"}, **fields)


created = create("one", ssh_keys=[key], networks=[network], placement_group=group, user_data="#!/bin/sh\necho héllo\n")
for action in [created.action, *created.next_actions]:
    done(action)
one, two = created.server, create("two", start_after_create=False).server
assert refusal(lambda: create("one")) == "uniqueness_error"
done(two.attach_to_network(network, ip="10.0.1.9"))
done(two.add_to_placement_group(group))
assert [server.status for server in client.servers.get_all(label_selector="cluster=c")] == ["running", "off"]
assert client.placement_groups.get_by_name("spread").servers == [one.id, two.id]
done(two.remove_from_placement_group())

done(one.enable_rescue(type="linux64", ssh_keys=[key.id]).action)
assert client.servers.get_by_id(one.id).rescue_enabled
for step in [one.disable_rescue, one.reboot, one.reset, one.shutdown, one.power_on]:
    done(step())
assert one.update(labels={"role": "api"}).labels == {"role": "api"}


def service(protocol, http=None):
    check = LoadBalancerHealthCheck(protocol, port=6443, interval=3, timeout=1, retries=1, http=http)
    return LoadBalancerService("tcp", 11443, 6443, proxyprotocol=False, health_check=check)


small, large = (client.load_balancer_types.get_by_name(name) for name in ["lb11", "lb21"])
created = client.load_balancers.create("api", small, location=location, services=[service("tcp")])
done(created.action)
balancer = created.load_balancer
done(balancer.attach_to_network(network))
targets = [LoadBalancerTarget("server", server, use_private_ip=True) for server in [one, two]]
for target in targets:
    done(balancer.add_target(target))
readyz = LoadBalancerHealthCheckHttp(domain="api", path="/readyz", response="", status_codes=["2??", "401"], tls=True)
done(balancer.update_service(service("http", readyz)))
deadline = time.monotonic() + 120
while [target.health_status[0].status for target in balancer.targets] != ["healthy", "unhealthy"]:
    assert time.monotonic() < deadline, "the targets' health never settled"
    time.sleep(0.02)
    balancer.reload()
assert balancer.services[0].health_check.http.tls
done(balancer.change_algorithm(LoadBalancerAlgorithm("least_connections")))
done(balancer.change_type(large))
done(balancer.disable_public_interface())
done(balancer.enable_public_interface())
assert balancer.update(name="renamed").name == "renamed"
assert len(client.networks.get_by_name("net").servers) == 2

done(balancer.change_protection(delete=True))
assert refusal(balancer.delete) == "protected"
done(balancer.change_protection(delete=False))
for target in targets:
    done(balancer.remove_target(target))
done(balancer.delete_service(service("tcp")))
done(balancer.detach_from_network(network))
for server in [one, two]:
    done(server.delete())
for resource in [balancer, network, group, key]:
    resource.delete()
assert refusal(one.reload) == "not_found"
