# Deploys the flows to a work pool whose workers have Spindle installed:
#   prefect work-pool create spindle --type process && prefect deploy --all
name: spindle

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

deployments:
  - name: ingest
    description: Take files and folders into a scope. With no paths, the folders that it remembers.
    entrypoint: flows/ingest.py:ingest
    work_pool:
      name: spindle
