"""The commands whose job is to fetch or to generate a secret."""

import re

_ = r"(?: \S+){0,12}? "  # other arguments
_STORES = (
    r"auth[ :]token|tokens?[ :](?:create|generate|issue)|generate-(?:[\w-]+-token|sas)|oidc-token",
    r"cloudflared (?:tunnel|access) token|heroku authorizations:(?:create|rotate)|step oauth",
    rf"(?:vault|bao|infisical) login{_}(?:-token-only|--plain)|wg show \S+ private-key",
    rf"(?:gpg2?|r?age|agenix|openssl (?:enc|aes\S+)){_}(?:-[qv]*d[qv]*|--?decrypt)",
    rf"(?:ejson|keybase|eyaml) decrypt|rails credentials:(?:show|fetch)|key:generate{_}--show",
    rf"glab{_}variable get|git credential(?:-\w+)? (?:fill|get)|docker-credential-\S+ get",
    rf"aws{_}get-parameters?(?:-by-path|-history)?{_}--with-decryption",
    rf"aws{_}(?:(?:batch-)?get-secret-value|get-(?:login|random)-password|kms decrypt)",
    rf"aws{_}(?:get-(?:authorization-|session-)?token|generate-db-auth-token)",
    rf"aws{_}get-api-keys?{_}--include-values?",
    rf"gcloud{_}(?:print-\w+-token|secrets versions access|get-key-string|kms decrypt)",
    rf"az{_}(?:keyvault secret show|get-access-token|keys (?:list|show|renew)|list-keys)",
    rf"az{_}(?:credential (?:show|reset|renew)|show-connection-string|secret show|secrets list)",
    r"az ad sp create-for-rbac",
    rf"(?:kubectl|oc|k){_}get{_}secrets?(?:/\S+)?{_}(?:-o|--output|--template)\S*",
    rf"(?:kubectl|oc){_}(?:create token|view-secret|extract secret\S*|whoami (?:-t|--show-token))",
    r"argocd (?:admin initial-password|account generate-token)",
    rf"(?:vault|bao){_}(?:kv get|read|print token|unwrap)",
    r"op (?:read|inject|item get|signin)|bw (?:get (?:password|notes|item)|unlock)",
    r"bws secret get|rbw get|secret-tool lookup|keyring get",
    r"(?:lpass|pass|gopass|passage|keepassxc-cli) (?:show|generate)|dcli (?:password|read)",
    rf"security{_}find-(?:generic|internet)-password{_}-[a-z]*[wg][a-z]?",
    r"kwallet-query|systemd-creds (?:decrypt|cat)|ksm secret notation|docker swarm join-token",
    r"(?:doppler|infisical) secrets (?:get|download)|chamber read|credstash get|berglas access",
    r"akeyless get-secret-value|conjur variable get|firebase \w+:secrets:access",
    rf"sops{_}(?:-d|--decrypt|decrypt)|ansible-vault view|pulumi{_}--show-secrets",
    r"(?:oci secrets secret-bundle|yc lockbox payload) get|hcp vault-secrets secrets open",
    r"ibmcloud iam oauth-tokens|yc iam create-token",
    r"scw secret version access|databricks secrets get-secret",
    r"(?i:Get-Secret|Get-AzKeyVaultSecret|Get-AzAccessToken|Get-SECSecretValue)",
)
# Only a value that looks generated is taken from these.
_GENERATE = (
    r"openssl rand|pwgen|wg gen(?:key|psk)|rails secret|phx\.gen\.secret"
    r"|\S*print\(secrets\.token_\S+"
)
# No call that prints a secret is without one of these.
HINT = (
    rb"(?i:secret|token|pass|pw|key|cred|auth|jwt|_pat\b|vault|crypt|openssl rand|genpsk|sops"
    rb"|\b(?:op|bw|rbw|bao|dcli|chamber) [a-z]|variable get|kwallet|berglas|lockbox|connection-str"
    rb"|gpg|\br?age(?:nix)? -|openssl (?:enc|aes)|-sas\b|-rbac|output\b|infisical)"
)
FETCHES = rf"(?:^|[ /])({'|'.join(_STORES)})(?= |$)|^(?:go)?pass (?=[\w.@-]+/\S+$)"
GENERATES = re.compile(rf"(?:^| )({_GENERATE})(?= |$)")
