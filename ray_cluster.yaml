# A GPU cluster on AWS, for `ray up ray_cluster.yaml` from the checkout. docs/cluster.md has the steps.
# It is checked against Ray's schema. No cloud launch has been tried.
cluster_name: vodbench
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-gpu
  container_name: vodbench
  run_options: ["--volume /data:/data"]  # every node must see the data sets and weights at the same path

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it plans, stores and scores; no timed work runs here
    node_config:
      InstanceType: m6i.xlarge
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  gpu:
    min_workers: 1  # a run asks for GPUs when it finds one
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: g5.2xlarge
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]

file_mounts:
  ~/vodbench-source: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:
  - pip install ~/vodbench-source

# The dashboard runs any command that it is sent, so it stays on loopback. Reach it with `ray dashboard`.
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --disable-usage-stats --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
