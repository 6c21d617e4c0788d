# From the project's root, with PREFECT_API_URL set:
#
#   prefect work-pool create selections --type process
#   prefect deploy --all --prefect-file deployments/prefect.yaml
#   prefect worker start --pool selections
name: hone-select

# Runs start in the folder that `prefect deploy` was run in. To fetch the code for each run
# instead, use prefect.deployments.steps.git_clone: nothing is written to the working folder.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

deployments:
  - name: nightly-ideas
    description: A title and hook for each topic, every night. Each night has a new seed and file.
    entrypoint: hone_select.orchestration.scheduled:scheduled_batch
    parameters:
      target: flows/ideas.py:ideas
      tasks: deployments/topics.csv
    schedules:
      - cron: "0 3 * * *"
        timezone: UTC
    concurrency_limit: 1
    work_pool:
      name: selections

  - name: on-demand
    description: From a topic to a song with its artwork.
    entrypoint: flows/song.py:song
    work_pool:
      name: selections

  - name: shards
    description: Started by `hone-select batch --shards N`.
    entrypoint: hone_select.orchestration.shards:shard
    work_pool:
      name: selections
