# Deploys the flows to a work pool named "steward". docs/unattended.md has the steps.
# STEWARD_HOME and STEWARD_ROOT are read when you deploy, and must be the same absolute paths on every worker.
# The server refuses a deployment for which one of them is unset.
name: export-steward

# The flows are imported from the installed package, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /

definitions:
  work_pool: &pool
    name: steward
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"

deployments:
  - name: pool
    entrypoint: steward.orchestration.flows:export_session
    work_pool: *pool
    parameters:
      home: "{{ $STEWARD_HOME }}"
    triggers:
      - type: event
        expect: [storyweaver.session.closed]
        # Otherwise this pool would export the workspaces of every home that shares the server.
        match:
          steward.home: "{{ $STEWARD_HOME }}"
        parameters:
          workspace: "{{ event.payload.workspace }}"

  - name: pool
    entrypoint: steward.orchestration.flows:export_batch
    work_pool: *pool
    parameters:
      home: "{{ $STEWARD_HOME }}"
      roots: ["{{ $STEWARD_ROOT }}"]
    schedules:
      - cron: "0 * * * *"

  - name: pool
    entrypoint: steward.orchestration.flows:audit_archive
    work_pool: *pool
    parameters:
      home: "{{ $STEWARD_HOME }}"
    schedules:
      - cron: "0 12 * * 1"
