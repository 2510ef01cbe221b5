name: Cache
description: Keeps ccache's objects and pip's downloads from one run of a job to the next.

inputs:
  name:
    description: Tells this job's cache from the others'.
    required: true

runs:
  using: composite
  steps:
    # A cache never changes, so each commit saves its own objects and starts from the latest.
    - uses: actions/cache@v4
      with:
        path: ~/.cache/ccache
        key: ccache-${{ inputs.name }}/${{ github.sha }}
        restore-keys: ccache-${{ inputs.name }}/
    - uses: actions/cache@v4
      with:
        path: ~/.cache/pip
        key: pip-${{ inputs.name }}/${{ hashFiles('pyproject.toml') }}
