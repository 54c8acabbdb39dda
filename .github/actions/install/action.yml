name: Install agentmail
description: Put a released agentmail on the runner's PATH, checked against its checksum.
inputs:
  version:
    description: A release's tag, such as v1.2.0, or latest.
    default: latest
  release:
    description: The URL or the folder of a release's files, in place of this repository's.
    default: ""
runs:
  using: composite
  steps:
    - name: Choose the release
      id: choose
      shell: bash
      env:
        RELEASE: ${{ inputs.release }}
        VERSION: ${{ inputs.version }}
        REPOSITORY: ${{ github.action_repository || github.repository }}
      run: |
        if [ "$VERSION" = latest ]; then part=latest/download; else part=download/$VERSION; fi
        echo "release=${RELEASE:-$GITHUB_SERVER_URL/$REPOSITORY/releases/$part}" >>"$GITHUB_OUTPUT"
    - if: runner.os != 'Windows'
      shell: bash
      env:
        AGENTMAIL_RELEASE: ${{ steps.choose.outputs.release }}
      run: |
        PATH="$RUNNER_TEMP/agentmail:$PATH" sh "$GITHUB_ACTION_PATH/../../../build/install/install.sh" "$RUNNER_TEMP/agentmail"
        echo "$RUNNER_TEMP/agentmail" >>"$GITHUB_PATH"
    - if: runner.os == 'Windows'
      shell: pwsh
      env:
        AGENTMAIL_RELEASE: ${{ steps.choose.outputs.release }}
      run: |
        & "$env:GITHUB_ACTION_PATH/../../../build/install/install.ps1" -Folder "$env:RUNNER_TEMP\agentmail" -KeepPath
        Add-Content -LiteralPath $env:GITHUB_PATH -Value "$env:RUNNER_TEMP\agentmail"
