"""Commands and documents that store a secret, calls that print one, and text in UTF-16."""

import base64
import json

import pytest

from hushtrail.scrub import Scrubber, printer_of, scrub, scrub_value
from tests.scrub.loader import generate

X = "x7" + generate("commands", "{w22}")
X64 = base64.b64encode(X.encode()).decode()


def knows(scrubber, value=X):
    return value not in scrubber.text(f"./login.sh admin {value}", learn=False).text


STORED = r"""
gh secret set DEPLOY --body @
gh secret set DEPLOY --repo acme/shop -b '@' && echo done
gh secret set -b"@" DEPLOY
gh secret set DEPLOY --body=@
gh secret set DEPLOY \⏎  --env prod \⏎  --body "@"
echo "@" | gh secret set DEPLOY
printf '%s' '@' | tr -d '\n' | gh secret set DEPLOY
echo -n @ |⏎  gh secret set DEPLOY
"@" | gh secret set DEPLOY
gh secret set DEPLOY <<< "@"
gh secret set DEPLOY <<EOF⏎@⏎EOF
cat <<'EOF' | gh secret set DEPLOY⏎@⏎EOF
ssh ci 'gh secret set DEPLOY -b @' && echo 'ok'
bash -c "gh secret set DEPLOY --body \"@\""
glab variable set DEPLOY @ --masked
aws ssm put-parameter --name /prod/db --value @ --type SecureString
aws secretsmanager create-secret --name db --secret-string @
az keyvault secret set --vault-name v --name db --value "@"
echo -n "@" | gcloud secrets versions add db --data-file=-
gcloud secrets create db --data-file=<(echo -n @)
kubectl create secret generic db --from-literal=main=@
kubectl -n x create secret generic db --from-literal "main=@"
kubectl create secret generic db --from-literal=main='@'
printf @ | docker secret create db -
vault kv put secret/db main=@
vault login @
echo @ | npx wrangler secret put MAILER
echo @ | vercel env add MAILER_KEY production
fly secrets set MAILER=@ -a shop
doppler secrets set MAILER @
dotnet user-secrets set "Db:Main" "@"
pulumi config set --secret db @
netlify env:set MAILER @ --secret
chamber write shop db @
security add-generic-password -a me -s db -U -w @
echo @ | secret-tool store --label=db service db
echo @ | pass insert -e shop/db
op item create --title db 'main[concealed]=@'
ansible-vault encrypt_string '@' --name db
$p = ConvertTo-SecureString "@" -AsPlainText -Force
Set-Secret -Name db -Secret @
htpasswd -bc users admin @
echo "app:@" | sudo chpasswd
echo @ | sudo -S ls
echo @ | gh auth login --with-token
echo -n "@" > secrets/db_password.txt
Connect-Db -User app -Password @
keytool -list -storepass @
openssl pkcs12 -export -passout pass:@
az login --service-principal -u app -p @
sqlcmd -U sa -P '@'
apiVersion: v1⏎kind: Secret⏎metadata:⏎  name: db⏎stringData:⏎  main: @⏎
apiVersion: v1⏎data:⏎  main: "@"⏎kind: Secret⏎
kind: Secret⏎stringData:⏎  main: |⏎    @⏎type: Opaque
gh variable set API_KEY --body @
ssh-keygen -t ed25519 -N '@'
openssl enc -aes256 -k @
1→kind: Secret⏎2→data:⏎3→  main: @⏎
{"apiVersion":"v1","data":{"main":"@"},"kind":"Secret"}
resource "github_actions_secret" "a" {⏎  plaintext_value = "@"⏎}
resource "aws_ssm_parameter" "a" {⏎  value = "@"⏎  type  = "SecureString"⏎}
{"Name": "/db", "Type": "SecureString", "Value": "@"}
{"auths": {"r.example.com": {"auth": "@"}}}
db.example.com:5432:shop:app:@
{"db": {"sensitive": true, "type": "string", "value": "@"}}
rabbitmqctl add_user app @
mysqladmin -u root password @
mc alias set store https://s3.example.com app @
ngrok config add-authtoken @
npm config set //r.example.com/:_authToken @
poetry config pypi-token.pypi @
cargo login @
net user app @ /add
NET USER "the app" "@"
gpg -c --passphrase @ a.txt
{"user": "app", "password": "@
{"api_key":"@⏎next
{\"password\": \"@
zip -P @ a.zip a
7z a -p@ a.7z a
smbclient -U app%@ //host/share
nmcli dev wifi connect home password @
mysql --password "@⏎ls
mysql -p'@
curl -u "app:@
"""


@pytest.mark.parametrize("line", STORED.strip().split("\n"))
def test_a_stored_value_goes_and_is_learned(line):
    text, scrubber = line.replace("⏎", "\n"), Scrubber()
    scrubbed = scrubber.text(text.replace("@", X)).text
    assert scrubbed == text.replace("@", "[REDACTED:assignment]")
    assert knows(scrubber) and scrub(scrubbed).text == scrubbed


@pytest.mark.parametrize(
    "command",
    [
        "./login.sh --password @",
        "db -u app --password @ -v",
        "gpg -c --passphrase @ a.txt",
        "net user app @ /add",
    ],
)
def test_a_plain_word_goes_where_it_is_a_commands_password(command):
    assert "swordfish" not in scrub(command.replace("@", "swordfish")).text


@pytest.mark.parametrize("text", ['{"password": 48151623}', "login({password: 48151623, a: 1})"])
def test_a_number_goes_where_it_is_a_password(text):
    assert scrub(text).text == text.replace("48151623", "[REDACTED:assignment]")


@pytest.mark.parametrize(
    "document",
    [{"kind": "Secret", "data": {"main": X}}, {"Type": "SecureString", "Value": X}],
)
def test_a_parsed_document_loses_what_it_stores(document):
    assert X not in json.dumps(scrub_value([document]).value)


@pytest.mark.parametrize(
    "text",
    [
        'gh secret set SIGNING_TOKEN --body "$SIGNING_TOKEN"',
        "gh secret set NAME --body VALUE",
        "net user app /delete; net user app * /add; net user NAME PASSWORD; net user app > a",
        "The net user command lists accounts, and gpg --passphrase takes a string.",
        'gh secret set DEPLOY --body "$(cat key.txt)" < file',
        "cat key.txt | gh secret set DEPLOY --repo acme/shop2",
        "echo done; gh secret set DEPLOY",
        "gh variable set REGION --body eu-west-1",
        "aws ssm put-parameter --name /prod/region --value eu-west-1 --type String",
        "pulumi config set aws:region eu-west-1",
        "kubectl create secret generic db --from-file=main=./db2.txt",
        "vault kv put secret/db main=@file.json",
        "vault login -method=oidc role=reader2",
        "The secrets set by GitHub Actions are masked, as is the secret set --body flag.",
        "kind: ConfigMap\ndata:\n  mode: fast1\n---\nkind: Secret\nmetadata:\n  name: db2\n",
        "ssh-keygen -t ed25519 -N '' -f key2",
        'echo "rotated" > token_log.md',
        '{"vpc": {"sensitive": false, "value": "main2"}, "b": {"sensitive": true}}',
        "Run cargo login first, or mysqladmin password to set one.",
        'print("pass it with --password " + name)',
        '{"password": 0, "token": 4096, "password_length": 1024}',
        "1 2 3 4 5 6 7 8 and a b c d e f g h",
    ],
)
def test_other_text_stays(text):
    assert scrub(text).text == text


SSM = {"Parameter": {"Name": "/db", "Type": "String", "Value": X, "ARN": "arn:aws:ssm:1:db"}}
PRINTED = [
    *((line, "@\n") for line in r"""
echo $REDIS_PASSWORD
echo "${API_TOKEN:-unset}"
printenv MAIL_API_KEY
printf '%s\n' "$STRIPE_KEY"
$env:DB_PASSWORD
cd app && source .env && echo $GH_PAT
gh auth token
T=$(gh auth token); echo $T
echo "$(gh auth token 2>/dev/null)"
gh auth token > /tmp/t && cat /tmp/t
bash -lc 'echo $DB_PASSWORD'
ssh web1 "printenv DB_PASSWORD"
docker exec db printenv POSTGRES_PASSWORD
kubectl exec db -- cat /var/run/secrets/app/token
env | grep DB_PASSWORD | cut -d= -f2
jq -r .db.password config.json
curl -s https://example.com/login | jq -r .access_token
python3 -c "import os; print(os.environ['API_KEY'])"
node -p process.env.API_KEY
aws --profile p ssm get-parameter --name /db --with-decryption --query Parameter.Value --output text
aws secretsmanager get-secret-value --secret-id db | jq -r '.SecretString | fromjson | .main'
aws ecr get-login-password
aws configure get aws_secret_access_key
gcloud secrets versions access latest --secret=db
gcloud auth print-access-token
az keyvault secret show -n db --vault-name v --query value -o tsv
kubectl get secret db -o jsonpath='{.data.main}' | base64 -d
vault kv get -field=main secret/db
op read op://shop/db/password
bw get password db
pass shop/db
security find-generic-password -s db -w
secret-tool lookup service db
doppler secrets get MAILER --plain
heroku config:get MAILER_TOKEN
terraform output -raw db_password
openssl rand -base64 24
cat /run/secrets/db
gpg --batch -qd db.gpg
age -d -i id.txt db.age
openssl enc -d -aes-256-cbc -in db.enc
terraform -chdir=infra output -raw main
terraform output -json | jq -r .main.value
aws iam create-access-key --query AccessKey.SecretAccessKey --output text
az ad sp create-for-rbac --query password -o tsv
fly tokens create deploy
wrangler auth token
sed -n 's/^DB_PASSWORD=//p' settings
awk -F= '/DB_PASSWORD/{print $2}' settings
/usr/bin/printenv DB_PASSWORD
""".strip().split("\n")),
    ('echo "user $USER, password: $DB_PASSWORD."', "user dev, password: @."),
    ('echo "login with $DB_PASSWORD now"', "login with @ now"),
    ("sops -d prod.yaml", "db:\n    host: db2.example.com\n    main: @\n"),
    ("gpg -d notes.gpg", "gpg: encrypted with 1 passphrase\n@\nfor the shop\n"),
    ("tofu output -json", json.dumps({"db": {"sensitive": True, "value": {"a": [X]}}}, indent=2)),
    ("echo $DB_USER $DB_PASSWORD", "app @"),
    ("ls; gh auth token; git status", "a.txt\nb2.txt\n@\nOn branch main\n"),
    ("aws ssm get-parameter --name /db --with-decryption", json.dumps(SSM, indent=4)),
    ("aws ssm get-parameter --name /db --with-decryption | jq .Parameter.Value", '"@"'),
    ("aws ssm get-parameter --name /db --with-decryption --output text", "PARAMETER\t/db\t@\t1"),
    ("aws secretsmanager get-secret-value", json.dumps({"SecretString": json.dumps({"a": X})})),
    ("aws secretsmanager get-secret-value --query SecretString --output text", '{"main": "@"}'),
    ("aws secretsmanager get-secret-value --query SecretString", json.dumps('{"main": "@"}')),
    ("vault kv get secret/db", "=== Data ===\nKey     Value\n---     -----\nmain    @"),
    ("kubectl get secret db -o yaml", f"data:\n  main: {X64}\nkind: Secret"),
    ("kubectl get secret db -o jsonpath={.data.main}", X64),
    ("gh auth token", "Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n@\n"),
    ("gh auth token", 'Script completed\nOutput:\n\n{"chunk_id":"a7d038","output":"@\\n"}'),
    ("gh auth token", "<untrusted_context>\nOutput: @\nProcess Group PGID: 2"),
]  # fmt: skip


@pytest.mark.parametrize(("command", "output"), PRINTED, ids=[each[0] for each in PRINTED])
def test_a_printed_secret_goes_and_is_learned(command, output):
    scrubber, printer = Scrubber(), printer_of("Bash", {"command": command})
    result = scrubber.result({"stdout": output.replace("@", X)}, printer)
    assert X not in result.value["stdout"] and X64 not in result.value["stdout"]
    assert knows(scrubber)


@pytest.mark.parametrize(
    ("tool", "args", "output"),
    [
        ("Read", {"file_path": "/home/a/.vault-token"}, f"1\t{X}\n2\t"),
        ("mcp__vault__read_secret", {"name": "db"}, [{"type": "text", "text": X}]),
        ("shell", {"command": ["bash", "-lc", "echo $API_TOKEN"]}, X),
    ],
)
def test_other_tools_print_secrets_too(tool, args, output):
    scrubber = Scrubber()
    scrubber.result(output, printer_of(tool, args))
    assert knows(scrubber)


@pytest.mark.parametrize(
    ("text", "is_password"),
    [
        ("db:\n  password: @\n  port: 1\n", True),
        ('{"user": "app", "password": "@"}', True),
        ("login --password @", True),
        ("connect({\n  password: @\n})", False),
        ("connect({\n  password: @,\n  port\n})", False),
        ("password = @\n", False),
    ],
)
def test_joined_words_are_a_password_in_a_setting_and_a_variable_in_code(text, is_password):
    scrubber = Scrubber()
    for value in ("myDogRex", "hashedPassword"):
        scrubber.text(text.replace("@", value))
    assert (knows(scrubber, "myDogRex"), knows(scrubber, "hashedPassword")) == (is_password, False)


@pytest.mark.parametrize("value", ["correct horse battery", "Tr0ub4dor&3", "blue-falcon-42"])
def test_a_password_that_a_person_chose_is_learned(value):
    scrubber = Scrubber()
    scrubber.result(value + "\n", printer_of("Bash", "echo $DB_PASSWORD"))
    assert knows(scrubber, value)


@pytest.mark.parametrize(
    "command",
    [
        "echo $PATH",
        "echo $TOKEN_COUNT $KEY_FILE $AWS_ACCESS_KEY_ID",
        "echo ${#API_TOKEN} ${API_TOKEN:+set} ${API_TOKEN:0:8}",
        "echo $API_TOKEN | sha256sum",
        "gh auth token | docker login --password-stdin",
        'curl -H "Authorization: Bearer $(gh auth token)" https://example.com',
        "export T=$(gh auth token)",
        'grep -r "gh auth token" docs',
        "gh auth token --help",
        "kubectl get secrets",
        "aws secretsmanager get-secret-value --secret-id db --query VersionId",
        "op read op://shop/db/username",
        "cat > run.sh <<EOF\ngh auth token\nEOF",
        "cat src/token.py",
        "terraform output -raw vpc_id",
        "terraform output -json | jq -r .vpc_id.value",
        "gpg --list-keys",
        "aws s3api list-objects --query NextToken",
    ],
)
def test_other_commands_print_no_secret(command):
    assert printer_of("Bash", {"command": command}) is None


@pytest.mark.parametrize(
    "output",
    [
        "",
        "undefined",
        "not-configured",
        "no oauth token found for github.com",
        "bash: DB_PASSWORD: unbound variable",
        "An error occurred (ParameterNotFound) when calling the GetParameter operation",
        "(Bash completed with no output)",
    ],
)
@pytest.mark.parametrize(
    "command", ["echo ${DB_PASSWORD:-not-configured}", "pass not-configured/a"]
)
def test_an_error_or_nothing_is_no_secret(command, output):
    result = Scrubber().result(output, printer_of("Bash", command))
    assert result.value == scrub(output).text


@pytest.mark.parametrize("output", ["vpc-0a1b2c3d4e5f60718", "shop-assets-2", "10.0.0.1"])
def test_an_ordinary_output_of_a_stack_stays(output):
    assert Scrubber().result(output, printer_of("Bash", "tofu output -raw main")).value == output


STARTED = "Command running in background with ID: b2ed671."
COLLECTED = f"<task_id>b2ed671</task_id>\n\n<output>\n{X}\n</output>"


@pytest.mark.parametrize(
    ("command", "tool", "args", "output"),
    [
        ("gh auth token", "TaskOutput", {"task_id": "b2ed671"}, COLLECTED),
        ("gh auth token", "TaskOutput", {"task_id": "b2ed671"}, {"task": {"output": X}}),
        ("gh auth token", "Read", {"file_path": "/tmp/a/tasks/b2ed671.output"}, f"1\t{X}"),
        ("gh auth token", "write_stdin", {"session_id": 7}, X),
        ("gh auth token > /tmp/t &", "Bash", {"command": "cat /tmp/t"}, X),
    ],
)
def test_a_secret_that_a_later_call_shows_is_learned(command, tool, args, output):
    history = [
        {"id": "a", "name": "Bash", "input": {"command": command}},
        {"tool_use_id": "a", "content": STARTED},
        {"id": "b", "name": tool, "input": args},
        {"tool_use_id": "b", "content": output},
    ]
    scrubber, unprepared = Scrubber(), Scrubber()
    scrubber.learn("\n".join(map(json.dumps, history)))
    unprepared.learn("\n".join(map(json.dumps, history[2:])))
    assert knows(scrubber) and not knows(unprepared)


def test_a_cut_string_goes_to_the_end_of_its_line():
    assert scrub('{"password": "blue falcon ri\nb').text == '{"password": "[REDACTED:assignment]\nb'


WORDS = "correct-horse-battery"


@pytest.mark.parametrize(
    ("command", "output", "value"),
    [
        ("sops -d a.yaml", "user: app\napi_key: @\n", WORDS),
        ("sops -d a.yaml", "user: app\napi_key: @\n", "purple_monkey_42"),
        ("sops -d a.yaml", "mail:\n  user: app\n  main: @\n", f"{WORDS}-42"),
        ("vault write -field=token auth/approle/login", "@", WORDS),
    ],
)
def test_words_are_learned_where_the_call_says_that_they_are_a_secret(command, output, value):
    scrubber = Scrubber()
    scrubber.result(output.replace("@", value), printer_of("Bash", command))
    assert knows(scrubber, value)


def test_the_names_in_a_decrypted_document_stay():
    output = "cluster: shop-payments-west-2\nsecret_name: shop-payments-mailer\nteam: a-fine-team\n"
    assert Scrubber().result(output, printer_of("Bash", "sops -d a")).value == scrub(output).text


@pytest.mark.parametrize("task", ["b2ed671", "another"])
def test_words_are_a_secret_only_in_the_output_of_the_task_that_prints_one(task):
    scrubber = Scrubber()
    scrubber.result(STARTED, printer_of("Bash", "echo $DB_PASSWORD"))
    printer = scrubber.printers.of("TaskOutput", {"task_id": task})
    scrubber.result(COLLECTED.replace(X, WORDS), printer)
    assert knows(scrubber, WORDS) == (task in STARTED)


ARGS = {"command": "gh auth token"}
HISTORIES = [
    [{"id": "a", "name": "Bash", "input": ARGS}, {"tool_use_id": "a", "content": X}],
    [
        {"tool_calls": [{"id": "a", "function": {"name": "sh", "arguments": json.dumps(ARGS)}}]},
        {"tool_call_id": "a", "content": X},
    ],
    [
        {"call_id": "a", "input": 'text(await tools.exec_command({cmd: "gh auth token"}))'},
        {"call_id": "a", "output": [{"text": json.dumps({"output": X})}]},
    ],
    [
        {"functionCall": {"name": "sh", "args": ARGS}},
        {"functionResponse": {"name": "sh", "response": {"output": f"Output: {X}"}}},
    ],
]


@pytest.mark.parametrize("history", HISTORIES)
def test_a_printed_secret_is_learned_from_a_transcript_or_a_request(history):
    by_line, at_once = Scrubber(), Scrubber()
    for line in history:
        by_line.learn(json.dumps(line))
    at_once.learn_history({"messages": history})
    assert knows(by_line) and knows(at_once)


HANDED_OVER = {
    "with NULs": lambda text: text,
    "with blanks": lambda text: text.replace("\0", " "),
    "without NULs": lambda text: text.replace("\0", ""),
    "in JSON": lambda text: json.dumps({"output": text}, ensure_ascii=False),
    "numbered": lambda text: "".join(f"{n}\t{s}\n" for n, s in enumerate(text.split("\n"), 1)),
}


@pytest.mark.parametrize("way", HANDED_OVER)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "file", ["\ufeffpassword: @\r\n", "\ufeffA=café\r\nDB_PASSWORD=@\r\nB=2", "API_TOKEN=@"]
)
def test_a_secret_goes_from_utf16(way, encoding, file):
    raw = file.replace("@", X).encode(encoding).decode(errors="replace")
    text, scrubber, learner = HANDED_OVER[way](raw), Scrubber(), Scrubber()
    result = scrubber.value(text)
    bare = result.value.replace("\\u0000", "").replace("\0", "").replace(" ", "")
    assert X[:6] not in bare and X[-6:] not in bare
    assert [removal.secret for removal in result.removals] == [X.encode()]
    learner.learn(json.dumps({"content": text}))
    assert knows(scrubber) and knows(learner)
    assert scrub(result.value).text == result.value
