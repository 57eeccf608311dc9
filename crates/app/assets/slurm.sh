#!/bin/sh
#SBATCH --job-name=spinflip-{name}
#SBATCH --cpus-per-task={cpus}
# Add your cluster's #SBATCH lines here: partition, account, time, memory.
#
#   sh THIS_FILE        submits every shard, and their merge as a dependent job
#   sh THIS_FILE 3,5    submits shards 3 and 5 again, and the merge
#
# Finished tasks are kept, so it can be submitted as often as it takes.
set -eu
shards={shards}

run() {{
    cd {folder}
    export RAYON_NUM_THREADS="${{SLURM_CPUS_PER_TASK:-0}}"
    exec {command}
}}

# Submits a job that starts when the one before it has ended, well or not.
submit() {{
    job=$(sbatch --parsable ${{job:+"--dependency=afterany:$job"}} "$@")
    job=${{job%%;*}}
    echo "Submitted batch job $job"
}}

case "${{1:-}}" in
shard) run --stage "$2" --shard "$SLURM_ARRAY_TASK_ID/$shards" ;;
merge) run --stage "$2" --merge ;;
*)
    job=
    for stage in {stages}; do
        submit --array="${{1:-0-$((shards - 1))}}" "$0" shard "$stage"
        submit "$0" merge "$stage"
        # Any later stage gets all its shards.
        set --
    done
    ;;
esac
