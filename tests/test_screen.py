"""Every value here is made up, and split by ¦ so that no scanner takes it for a real one."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowld.screen import find_secret

CASES = json.loads((Path(__file__).parent / "data/secrets.json").read_text())
RANDOM = "q7Zt¦2LmX9¦vB4nR8¦kW1sD6¦fH3jP0¦cY5gA"
HEX = "9f8e7d6c¦5b4a3928¦1706f5e4¦d3c2b1a0"

SECRETS = f"""
db.example.test:5432:app:deploy:s3cr¦3tPw
Put `*:*:*:postgres:sword¦fish` in ~/.pgpass
The pass¦word for the staging admin is Wint¦er2031!
staging login: admin / pass¦word Sup3r¦S3cret
PGPASS¦WORD=sword¦fish psql -h db
pass¦word: sword¦fish
spring.datasource.pass¦word=pa55¦w0rd9
Server=db;User Id=sa;Pass¦word=Xy7¦!kq2z;Encrypt=true
The wifi pass¦phrase is purple-otter-¦marble-canyon
CREATE USER app WITH PASS¦WORD 'moon¦light'
CREATE USER app IDENTIFIED¦ BY 'moon¦light'
<pass¦word>tig3r¦lily</password>
**Pass¦word:** `tig3r¦lily`
We changed the root pass¦word to n3w¦Root#1
SMTP_PA¦SS=abcd¦efghijkl
Пароль от базы: Zim¦a2031
パスワードは Saku¦ra99 です
数据库密码是 Long¦Ma2031
curl -u deploy:s3cr¦3tpw https://ci.example.test
sshpass -p 'op3n¦sesame' ssh box
redis-cli -h cache -a r3dis¦pw
psql --pass¦word=Hunt¦er22
mongodb+srv://app:p@s¦s9word@cluster.example.test/db
Authorization: Bea¦rer {RANDOM}
X-Api-¦Key: {HEX}
The Mailgun API key is key-{HEX}
Twilio auth token {HEX}
https://api.example.test/v1?access_to¦ken={RANDOM}&page=2
Heroku API key: 3f2b8c1e-¦7a4d-4e9b-¦b6c5-0d1e2f3a4b5c
JWT_SEC¦RET=keyboard¦cat
clientSec¦ret: "{RANDOM}"
SECRET_KEY_BA¦SE={HEX}
AccountK¦ey={RANDOM}==;EndpointSuffix=core
sk-¦ant-api03-{RANDOM}
sk-¦{RANDOM}
xox¦b-1234567890-{RANDOM}
AI¦za{RANDOM}abcd
np¦m_{RANDOM}abcd
github_¦pat_{RANDOM}
https://hooks.sla¦ck.com/services/T0AAA/B0BBB/{RANDOM}
ey¦JhbGciOiJIUzI1NiJ9.ey¦JzdWIiOiIxIn0.{RANDOM}
-----BEGIN RSA PRIV¦ATE KEY----- MIIE{RANDOM}
Log in to Grafana with admin / Wint¦er2031!
The staging login is admin:S3cr¦3tPass9
git clone https://{HEX}0a1b2c3d@git.example.test/app.git
fig¦d_{RANDOM}
{HEX}-u¦s14
Das Pass¦wort für die Datenbank lautet Geh3¦1m!2031
La contra¦seña de admin es Vera¦no2031!
keytool -store¦pass Op3n¦!sesame -list
sqlcmd -S db -U sa -P 'Op3n¦!sesame'
app:Zk39¦dm2Lp@tcp(db:3306)/app
| API key | {RANDOM} |
os.environ.setdefault('API_TOKEN', '{RANDOM}')
The API key we use in production is {RANDOM}
pass¦word\u00a0=\u00a0Zx81¦kq!Pw0e
gh¦p_\u200b{RANDOM}
Use {RANDOM} as the API key.
{HEX} is our deploy token for CI
Use `Tr0ub¦4dor&3` as the admin pass¦word
The token, {RANDOM}, is for CI
The RPC endpoint is https://mainnet.inf¦ura.io/v3/{HEX}
https://{HEX}@errors.example.test/42
https://x.webhook.office.com/webhookb2/a@b/Incoming¦Webhook/{HEX}/c
https://api.telegram.org/bot123456789:¦AA{RANDOM}/send
https://files.example.test/a.zip?X-Amz-Sig¦nature={HEX}{HEX}
Twilio: A¦C{HEX} / {HEX}
sk.ey¦J1IjoiZm9vIn0.{RANDOM}
""".strip().splitlines()

HARMLESS = f"""
USE_PASSWORD=always
localhost:5432:app:deploy:<password>
ssh -L localhost:5432:db.internal:5432 bastion
The password is stored in 1Password under Staging
The password is hashed with argon2id
Password must be 12-64 characters
Password: required
password: str
The password is 16-character minimum
password = request.form["password"]
password = hashed_password
DB_PASSWORD=$DB_PASSWORD
DB_PASSWORD=<your password>
DB_PASSWORD=changeme
DB_PASSWORD= must be set before boot
password: ${{{{ secrets.DB_PASSWORD }}}}
PASSWORD_MIN_LENGTH=12
{{"password": "Enter the password"}}
The password for staging is in vault at secret/staging/db
The password reset bug is AUTH-1234
All tests pass on python3.12
First pass: tokenise
POSTGRES_PASSWORD_FILE=/run/secrets/db
postgres://postgres:postgres@localhost/test
https://registry.example.test:8443/@scope/pkg
mysql -u root -p mydb
docker login --password-stdin
Authorization: Bearer <token>
Authorization: Basic base64(user:pass)
Basic authentication is disabled
The token is refreshed by OAuth2RefreshTokenRotationService
max_tokens=4096 and token: 15min
The cache key is {HEX}
Idempotency-Key: 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c
The public key is {RANDOM}
The primary key is customer_id
secret: payments-db-credentials
api_key = settings.OPENAI_API_KEY
API_KEY=your-api-key-here
Tokens look like ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
Stripe keys start with sk_live_ in production
The docs use AKIA¦IOSFODNN7EXAMPLE
The key file starts with -----BEGIN PRIV¦ATE KEY----- and is mounted at boot
Image digest sha256:{HEX}{HEX}
The token bug was fixed in {HEX}
The [OAuth client](https://sdk.modelcontextprotocol.example.test/oauth) stores tokens
Last good commit for auth: {HEX}
The password is base64-encoded in the manifest
The API key check is done by OAuth2ClientCredentialsValidator
Log in with SSO: see docs/Auth2Setup.md
task-runner-with-a-very-long-name-2
Use argon2id as the password hasher
Use DB_PASSWORD_V2 as the password
Use {HEX} as the cache key
{HEX} is the commit that broke auth
{HEX} is the fix for auth.
customer_id2 is the key
""".strip().splitlines()


@pytest.mark.parametrize("text", SECRETS + ["¦".join(pieces) for pieces in CASES["refuse"]])
def test_a_secret_is_found_alone_and_inside_a_note(text):
    text = text.replace("¦", "")
    assert find_secret(text)
    assert find_secret(f"Notes from the deploy.\n{text}\nAsk the platform team.")


@pytest.mark.parametrize("text", HARMLESS + CASES["accept"])
def test_talk_about_secrets_is_harmless(text):
    assert find_secret(text.replace("¦", "")) is None


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(["password", "Basic ", "key", "=", ":", " ", '"', "@", "://", "İ", "aB3", "\n"]))
)
def test_any_text_gives_a_kind_or_nothing(pieces):
    assert find_secret("".join(pieces)) in (None, "password", "secret key or token")


def test_a_name_in_one_sentence_takes_no_value_from_the_next():
    assert find_secret("Set the password for encrypted files. - _zip_cache: maps paths to entries.") is None


def test_a_bare_value_is_refused_when_its_title_calls_it_a_secret(project):
    refusal = project.fails("store", "Zx81" + "kq!Pw0d", "--title", "Staging database password")
    assert "content holds a secret (password)" in refusal
    assert project.cli("store", "argon2id", "--title", "Password")["outcome"] == "stored"
