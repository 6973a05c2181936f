# Completes subcommands and flags from the program's own help, and else file names.
_grapnel() {
  local word=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} choices=
  local commands subcommand=()
  commands=$("$program" --help | sed -n '/^Subcommands:/,$s/^  \([a-z]\+\) .*/\1/p')
  grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands" && subcommand=("${COMP_WORDS[1]}")

  case ${COMP_WORDS[COMP_CWORD - 1]} in
    --target) choices="cpu portable onednn gpu" ;;
    --layout) choices="auto NHWC NCHW" ;;
    --engine | --against) choices="tensorflow onnxruntime litert grapnel" ;;
    --device) choices="cpu cuda" ;;
    --passes) choices="none $("$program" optimize --help | sed -n 's/^ \{30,\}\([a-z-]\+\)  *[A-Z].*/\1/p')" ;;
    *)
      if [[ $word == -* ]]; then
        choices=$("$program" "${subcommand[@]}" --help | sed -n 's/^  \(-.,\)\?\(--[a-z-]\+\).*/\2/p')
      elif ((COMP_CWORD == 1)); then
        choices=$commands
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _grapnel grapnel
