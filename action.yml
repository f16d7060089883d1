name: Hushtrail receipt
description: Check that a pull request's receipt is for exactly its change, and summarise it.
inputs:
  key:
    description: The public keys to trust, as `hushtrail key` prints them. Never read them from the pull request.
    required: true
  receipt:
    description: The receipt's path in the checkout.
    default: .hushtrail/receipt.trail
  commits:
    description: The range to check. The checkout needs its history.
    default: ${{ github.event.pull_request.base.sha }}..${{ github.event.pull_request.head.sha }}
  allow-reservations:
    description: Pass a trusted receipt with a run that is open, imported or has a gap.
    default: "false"
runs:
  using: composite
  steps:
    - name: Install Hushtrail
      shell: bash
      run: |
        # Isolated, so that no module of the pull request is imported.
        python3 -I -m venv "$RUNNER_TEMP/hushtrail"
        "$RUNNER_TEMP/hushtrail/bin/python" -I -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Check the receipt
      shell: bash
      env:
        KEY: ${{ inputs.key }}
        RECEIPT: ${{ inputs.receipt }}
        COMMITS: ${{ inputs.commits }}
        ALLOW_RESERVATIONS: ${{ inputs.allow-reservations }}
      run: |
        printf '%s\n' "$KEY" > "$RUNNER_TEMP/hushtrail.vkey"
        code=0
        summary=$("$RUNNER_TEMP/hushtrail/bin/hushtrail" verify --markdown --commits="$COMMITS" \
          --key "$RUNNER_TEMP/hushtrail.vkey" -- "$RECEIPT") || code=$?
        printf '%s\n' "$summary" >> "$GITHUB_STEP_SUMMARY"
        verdict=$(sed -n 3p <<< "$summary")
        printf '%s\n' "$verdict"
        if [[ $code == 3 && $ALLOW_RESERVATIONS == true && $verdict == '**Verified, with'* ]]; then
          code=0
        fi
        exit "$code"
