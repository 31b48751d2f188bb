# An autoscaling GPU cluster on AWS with spot workers, for `ray up ray_cluster.yaml`. docs/cluster.md has the steps.
# It is checked against Ray's schema. No cloud launch has been tried.
cluster_name: vodbench
max_workers: 64
upscaling_speed: 8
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

head_node_type: head
available_node_types:
  head:  # on demand, since the driver runs here
    resources: {CPU: 0}  # it plans, stores and scores; no timed work runs here
    node_config:
      InstanceType: m6i.xlarge
      IamInstanceProfile: &role {Name: vodbench}  # yours, with access to your bucket
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  gpu:  # one type only, since times from different hardware never share a curve
    min_workers: 1  # a run asks for GPUs when it finds one
    max_workers: 64
    resources: {}
    node_config:
      InstanceType: g5.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: *role
      BlockDeviceMappings: *disk

# The nodes need vodbench's dependencies. Each job brings vodbench itself.
file_mounts:
  ~/pyproject.toml: pyproject.toml
setup_commands:
  - >-
    python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')"
    > requirements.txt && pip install -r requirements.txt

# The dashboard runs any command that it is sent, so it stays on loopback. Reach it with `ray dashboard`.
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --disable-usage-stats --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
