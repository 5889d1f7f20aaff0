_target_: cil.launch.slurm.Slurm
partition: null
account: null
qos: null
constraint: null
nodes: null  # null follows trainer.num_nodes; a number sets it
gpus_per_node: null  # likewise with trainer.devices; 0 asks for none
cpus_per_task: 4  # for each rank
mem_gb: null  # for each rank; null takes the cluster's default
timeout_min: 240
array_parallelism: 256
signal_delay_s: 90  # a job requeues itself this long before its time limit
max_num_timeout: 50  # and at most this often
poll_seconds: 20
setup: []  # shell commands, such as module load
additional_parameters: {}  # any other sbatch option
