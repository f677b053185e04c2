"""Takes instances through their life with boto3, checking what it parses."""

import os
import sys

import boto3

image, sick, role, token = sys.argv[1:]
endpoint = os.environ["AWS_ENDPOINT_URL"]
ec2 = boto3.client("ec2", endpoint_url=endpoint)


def describe(**arguments):
    pages = list(ec2.get_paginator("describe_instances").paginate(**arguments))
    return len(pages), [i for p in pages for r in p["Reservations"] for i in r["Instances"]]


root = ec2.describe_images(ImageIds=[image])["Images"][0]["RootDeviceName"]
tags = [{"Key": "pool", "Value": "<a> & \"b\" + é"}]
ids = ec2.run_instances(
    ImageId=image,
    InstanceType="m5.large",
    MinCount=12,
    MaxCount=12,
    UserData="#!/bin/sh\necho héllo\n",
    IamInstanceProfile={"Name": "nodes"},
    BlockDeviceMappings=[{"DeviceName": root, "Ebs": {"VolumeSize": 50, "Encrypted": True}}],
    MetadataOptions={"HttpTokens": "required", "HttpPutResponseHopLimit": 2},
    InstanceMarketOptions={"MarketType": "spot", "SpotOptions": {"SpotInstanceType": "one-time"}},
    TagSpecifications=[{"ResourceType": kind, "Tags": tags} for kind in ("instance", "volume")],
    NetworkInterfaces=[
        {"DeviceIndex": 0, "SubnetId": "subnet-b", "Groups": ["sg-1"], "Ipv6AddressCount": 1},
        {"DeviceIndex": 1, "SubnetId": "subnet-b", "InterfaceType": "efa"},
    ],
)["Instances"]
ids = [instance["InstanceId"] for instance in ids]

pages, pool = describe(
    Filters=[{"Name": "tag:pool", "Values": [tags[0]["Value"]]}], PaginationConfig={"PageSize": 5}
)
assert (pages, [i["InstanceId"] for i in pool]) == (3, ids), (pages, pool)
first = pool[0]
assert first["State"] == {"Code": 16, "Name": "running"}, first
assert first["Placement"]["AvailabilityZone"] == "eu-west-1b", first
assert first["Tags"] == tags and first["ClientToken"], first
assert first["PrivateDnsName"].endswith(".eu-west-1.compute.internal"), first

interface = first["NetworkInterfaces"][0]["NetworkInterfaceId"]
ec2.modify_network_interface_attribute(NetworkInterfaceId=interface, SourceDestCheck={"Value": False})
assigned = ec2.assign_ipv6_addresses(NetworkInterfaceId=interface, Ipv6PrefixCount=1)
ec2.create_tags(Resources=ids[:1], Tags=[{"Key": "pool", "Value": "other"}])
_, [first] = describe(InstanceIds=ids[:1])
assert first["Tags"] == [{"Key": "pool", "Value": "other"}], first
assert [
    (n["Attachment"]["DeviceIndex"], n["InterfaceType"], n["SourceDestCheck"], n["Ipv6Prefixes"])
    for n in first["NetworkInterfaces"]
] == [
    (0, "interface", False, [{"Ipv6Prefix": assigned["AssignedIpv6Prefixes"][0]}]),
    (1, "efa", True, []),
], first

pages = ec2.get_paginator("describe_instance_status").paginate(PaginationConfig={"PageSize": 5})
statuses = {s["InstanceId"]: s for page in pages for s in page["InstanceStatuses"]}
assert list(statuses) == [sick] + ids, statuses
status = statuses[sick]
checks = [status[name]["Status"] for name in ("InstanceStatus", "SystemStatus", "AttachedEbsStatus")]
assert checks == ["impaired", "ok", "initializing"], status
[detail], [event] = status["InstanceStatus"]["Details"], status["Events"]
assert (detail["Name"], detail["Status"]) == ("reachability", "failed"), detail
assert detail["ImpairedSince"].isoformat() == "2025-03-04T05:06:07+00:00", detail
assert (event["Code"], event["NotBefore"]) == ("instance-retirement", detail["ImpairedSince"]), event
assert ec2.get_console_output(InstanceId=sick)["Output"] == "Kernel panic"

issued = boto3.client("sts", endpoint_url=endpoint).assume_role_with_web_identity(
    RoleArn=role, RoleSessionName="boto3", WebIdentityToken=token
)["Credentials"]
assumed = boto3.client(
    "ec2",
    endpoint_url=endpoint,
    aws_access_key_id=issued["AccessKeyId"],
    aws_secret_access_key=issued["SecretAccessKey"],
    aws_session_token=issued["SessionToken"],
)
try:
    assumed.terminate_instances(InstanceIds=ids + ["i-0123"])
    sys.exit("an unknown ID was accepted")
except assumed.exceptions.ClientError as error:
    assert error.response["Error"]["Code"] == "InvalidInstanceID.NotFound", error
changes = assumed.terminate_instances(InstanceIds=ids)["TerminatingInstances"]
assert [change["CurrentState"]["Name"] for change in changes] == ["shutting-down"] * 12, changes

assert ec2.describe_instance_status(InstanceIds=ids)["InstanceStatuses"] == []
[status] = ec2.describe_instance_status(InstanceIds=ids[:1], IncludeAllInstances=True)["InstanceStatuses"]
assert status["InstanceStatus"] == {"Status": "not-applicable"}, status
_, [first] = describe(InstanceIds=ids[:1])
assert first["StateReason"]["Code"] == "Client.UserInitiatedShutdown", first
