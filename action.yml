name: mcpassay
description: Certify, fuzz or scan a Model Context Protocol program, and show the report on the job's page
inputs:
  run:
    description: The arguments of mcpassay, quoted as in a shell. For example, certify server -- python server.py
    required: true
  out:
    description: The folder for report.json, report.html, report.md, junit.xml, report.sarif and badge.svg
    default: mcpassay-report
  artifact:
    description: The name under which that folder is uploaded. Each job needs its own, and an empty one uploads nothing
    default: mcpassay-report
outputs:
  exit-code:
    description: 0 nothing failed; 1 something failed; 2 could not run; 3 cut short, or nothing was exercised
    value: ${{ steps.run.outputs.exit-code }}
runs:
  using: composite
  steps:
    - id: sources
      shell: bash
      run: '"$GITHUB_ACTION_PATH/reports/action.sh" key'
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/mcpassay
        key: mcpassay-${{ runner.os }}-${{ runner.arch }}-${{ steps.sources.outputs.key }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/reports/action.sh" install'
    # Saved now, since a job that fails saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/mcpassay
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: run
      shell: bash
      env:
        MCPASSAY_RUN: ${{ inputs.run }}
        MCPASSAY_OUT: ${{ inputs.out }}
      run: '"$GITHUB_ACTION_PATH/reports/action.sh" run'
    - if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        if-no-files-found: ignore
