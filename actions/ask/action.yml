name: Ask with Sayso
description: Asks people, and saves a signed receipt if they allow it. Any other outcome fails the step.

inputs:
  url:
    description: The gateway's URL.
    required: true
  title:
    description: What people are to decide, in a line.
    required: true
  topic:
    description: Chooses the route, and so who is asked.
    required: true
  subject:
    description: What is to be deployed, such as a commit or an image's digest. Give this or `file`.
  file:
    description: A text file for people to read, such as a plan. Its hash is the subject.
  detail:
    description: More text for the card.
  fields:
    description: Labelled lines for the card, one NAME=VALUE on each line.
  link:
    description: Where people can read more.
    default: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
  timeout:
    description: How long people have. Give the job longer.
    default: 30m
  receipt:
    description: Where to save the receipt.
    default: receipt.jwt
  audience:
    description: The `audience` of the workload in Sayso's config.
    default: sayso

runs:
  using: composite
  steps:
    - name: Install Sayso
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - name: Ask
      shell: bash
      # Inputs reach the script as variables, so that none can become code.
      env:
        SAYSO_URL: ${{ inputs.url }}
        SAYSO_AUDIENCE: ${{ inputs.audience }}
        # A token that is stored on the runner would hide who pushed.
        SAYSO_HOME: ${{ runner.temp }}/sayso/home
        INPUT_TITLE: ${{ inputs.title }}
        INPUT_TOPIC: ${{ inputs.topic }}
        INPUT_SUBJECT: ${{ inputs.subject }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_DETAIL: ${{ inputs.detail }}
        INPUT_FIELDS: ${{ inputs.fields }}
        INPUT_LINK: ${{ inputs.link }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_RECEIPT: ${{ inputs.receipt }}
      run: |
        : "${SAYSO_URL:?The input url is empty.}" "${INPUT_TOPIC:?The input topic is empty.}"
        options=(--topic "$INPUT_TOPIC" --detail "$INPUT_DETAIL" --link "$INPUT_LINK" --timeout "$INPUT_TIMEOUT")
        if [ -n "$INPUT_SUBJECT" ]; then options+=(--subject "$INPUT_SUBJECT"); fi
        if [ -n "$INPUT_FILE" ]; then options+=(--file "$INPUT_FILE"); fi
        while read -r field; do
          if [ -n "$field" ]; then options+=(--field "$field"); fi
        done <<<"$INPUT_FIELDS"
        # The runner signals only the step's first process. With exec that is Sayso, which then cancels the Ask.
        exec "$RUNNER_TEMP/sayso/bin/sayso" ask "${options[@]}" --receipt "$INPUT_RECEIPT" -- "$INPUT_TITLE"
