"""The vocabulary that claims are read with. A word missing from it can only make the judge less sure."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLER = _set("""
    the a an our we us i you it its this that these those their they them there which who all any each every
    both always currently current still please just about around roughly approximately exactly then do does
    did been being will shall s re ve of and or but today le la les el los der die das den dem o を の に で
    的 了 する し ます です てい る 를 을 합니다 한다
""")
COPULAS = _set("is are am be was were : = ist sind est sont es son é là это — は が 是 为 為 는 은")
TOPIC_MARKS = _set("は が 는 은")  # these end the subject, and the verb comes last
AUXILIARIES = _set("has have had must should may can cannot wird werden")
PREPOSITIONS = _set("""
    in on at to from by with via through using under into onto as behind against over within after в на
    через mit über auf avec par por con en trên qua
""")
CONDITIONS = _set("for when if unless during while except whenever without для für para pour cho")
NEGATIONS = _set("""
    not no never cannot nobody none neither avoid не нельзя никогда nicht kein keine nie pas jamais nunca
    não không 不 禁止 ない ません 않 금지
""")
ADDITIONS = _set("""
    also too additionally another additional plus alongside также auch también aussi も 也 还
""")
HEDGES = _set("""
    might maybe perhaps probably possibly could would planned planning propose proposed proposal proposes
    consider considered considering evaluating tried trying try want wants hope hopes idea suggest suggested
    suggests rejected someday eventually soon next temporarily sometimes ? wrongly mistakenly
""")
PENDING = _set("will being until till")  # not so yet, or not for good
PAST = _set("""
    was were had previously formerly originally once ago yesterday took went ran made got saw met gave found
    wrote broke bought won lost began spent said told came left felt
""")
NOW = _set("""
    now nowadays henceforth anymore instead actually теперь jetzt nun ahora maintenant désormais agora 现在
    現在 今後 이제
""")

LEAD_INS = _set("correction update updated actually")  # as in "Update: ..."
INDEFINITE = _set("a an some several many most one")

# Verbs, by how many values they take at once.
CHANGE_VERBS = _set("""
    moved switched migrated changed raised increased lowered reduced decreased bumped upgraded downgraded
    renamed extended shortened replaced swapped relocated rescheduled 迁移到 切换到 改为 改用 変更 移行 변경
    перешли
""")
USE_VERBS = _set("""
    use prefer choose chose adopt pick standardize standardise использовать verwendet verwenden nutzt nutzen
    usa usamos utiliza utilise utilisons dùng 使用 使う 利用 采用 採用 사용
""")
LIGHT_VERBS = USE_VERBS | _set("run go goes set happen occur stay done get come chạy läuft работает")
PLACE_VERBS = _set("store live locate written keep persist reside born die")
AGENT_VERBS = _set("""
    serve handle manage evaluate format install process render provide power own led host apply applied
    embed
""")
# These take just one value, after these prepositions.
ONE_AFTER = (
    (PLACE_VERBS, ("in", "under", "at")),
    (AGENT_VERBS, ("by", "with", "via", "through")),
    (_set("host base store live"), ("on", "in", "at")),
    (_set("deploy pin default belong"), ("to",)),
    (_set("serve"), ("from",)),
    (_set("хранятся gespeichert"), ("в", "in")),
)
ONE_VERBS = frozenset[str]().union(*(verbs for verbs, _ in ONE_AFTER))
# These take one value of a kind, but several kinds: built with Vite, and built with React.
KIND_VERBS = LIGHT_VERBS | _set("""
    build built bundle compile send sent log track hash sign encrypt compress lint queue cache back ship
    publish push report collect generate provision define authenticate style index expire last retry cap
    limit time start end take target point deliver monitor upload encode serialize talk отправляются hold
    cost indent timeout listen route schedule assign lead check validate procesan 存储 保存
""")
MANY_VERBS = _set("""
    support depend include contain accept allow like love enjoy know call import export expose emit return
    respond throw raise require need has have had offer integrate connect read write consume produce
    subscribe cover tested affect block trigger cause available compatible ignore exclude skip add fix visit
    attend member part example fan contributor maintainer reviewer review approve notify access fail break
    ban forbid prohibit deprecate mention link speak sync mirror replicate поддерживает зависит unterstützt
    soporta admite suporta supporte hỗ 支持 依赖 対応 サポート 依存 지원
""")
NEED_VERBS = _set("require need depend")

# Nouns that name a setting, which has one value.
ATTRIBUTES = _set("""
    default primary owner lead manager head chair contact captain edition version port branch level mode
    format name region zone timezone url endpoint host hostname domain address path directory folder file
    bucket command tool framework library provider vendor backend engine database language runtime algorithm
    strategy policy size length width limit count threshold timeout target deadline date channel prefix
    image license licence model platform queue broker store capital ceo cto maximum minimum concurrency ttl
    interval rate порт puerto porta cổng 端口 ポート 포트 версия versión 版本 バージョン
""")
ROLES = _set("own owner lead manager head chair contact captain default primary ceo cto on-call")
# A number after one of these says which one, not how much.
LABELS = _set("""
    shard step phase stage tier pr issue ticket bug rfc adr pep migration error code status http room
    partition replica worker cluster rack sprint incident rule item option case chapter section part slot
    lane group team build release job task test tenant customer user server instance шард
""")
SYNONYMS = {
    word: line.split()[0]
    for line in (
        "limit cap max maximum",
        "expire ttl lifetime last valid expiry expiration",
        "keep kept retain retention",
        "minimum min",
        "store persist save storage",
        "own owner",
        "require need",
        "send sent",
        "build built",
        "queue queued",
        "database db",
        "email mail",
        "production prod",
        "development dev",
        "repository repo",
        "configuration config",
        "postgresql postgres",
        "kubernetes k8s",
        "node node.js nodejs",
        "macos mac osx",
        "format formatter",
        "lint linter",
        "e2e end-to-end",
    )
    for word in line.split()
}

NUMBERS = {
    word: str(n) for n, word in enumerate("zero one two three four five six seven eight nine ten".split())
}
NUMBERS |= {"twelve": "12", "fifteen": "15", "twenty": "20", "thirty": "30", "sixty": "60", "ninety": "90"}
UNITS = {
    word: (kind, size)
    for kind, size, line in (
        ("time", 0.001, "ms millisecond milliseconds мс 毫秒"),
        ("time", 1, "s sec secs second seconds секунд секунды sekunden segundos secondes giây 秒 초"),
        ("time", 60, "min mins minute minutes минут минуты minuten minutos phút 分 分钟 분"),
        ("time", 3600, "h hr hrs hour hours час часа часов stunden horas heures giờ 時間 小时 시간"),
        ("time", 86400, "d day days день дня дней tage tagen días dias jours ngày 日間 天"),
        ("time", 604800, "week weeks"),
        ("time", 2592000, "month months"),
        ("time", 31536000, "year years"),
        ("size", 1, "byte bytes"),
        ("size", 1e3, "kb kib"),
        ("size", 1e6, "mb mib mi мб mo"),
        ("size", 1e9, "gb gib gi гб"),
        ("size", 1e12, "tb tib"),
        ("share", 1, "% percent"),
        ("count", 1, "x times раз раза mal veces fois 回 次 件 个 個 개"),
        ("count", 1e3, "k"),
        ("clock", 1, "am"),
        ("clock", -1, "pm"),
    )
    for word in line.split()
}
PERIODS = {"hourly": 3600, "daily": 86400, "nightly": 86400, "weekly": 604800, "monthly": 2592000}
PERIODS |= {"fortnightly": 1209600, "quarterly": 7776000, "yearly": 31536000, "annually": 31536000}

# Two claims that name different members of one line are about different things.
QUALIFIERS = (
    "production staging development local qa sandbox preview canary ci uat",
    "ios android web desktop mobile windows linux macos ubuntu debian alpine",
    "safari firefox chrome edge chromium opera",
    "frontend backend",
    "unit integration e2e smoke",
    "public private internal external admin",
    "free pro enterprise premium paid trial",
    "inbound outbound incoming outgoing ingress egress",
    "primary secondary replica standby fallback",
    "minimum limit least most",
    "eu uk usa apac emea",
    "arm64 amd64 x86 x86_64 aarch64",
    "p50 p90 p95 p99",
    "legacy",
)

# Things that stand in for each other, after the words that only say what they are.
FAMILIES = (
    "database store data: postgresql mysql mariadb sqlite cockroachdb mongodb dynamodb cassandra oracle",
    "runtime: node deno bun",
    "cache store: redis memcached valkey dragonfly",
    "warehouse data: snowflake redshift bigquery clickhouse databricks duckdb",
    "search engine: elasticsearch opensearch meilisearch typesense algolia solr",
    "queue message broker bus: kafka rabbitmq sqs nats pulsar kinesis activemq redpanda pubsub",
    "job queue task: celery temporal sidekiq resque rq bullmq dramatiq airflow dagster prefect",
    "package manager install dependency: npm pnpm yarn bun",
    "package manager install dependency: pip poetry uv pipenv conda pdm hatch",
    "test runner framework: jest vitest mocha jasmine ava karma",
    "test runner framework: pytest unittest nose",
    "test runner framework: cypress playwright selenium puppeteer",
    "format code: black ruff yapf autopep8",
    "lint code: flake8 pylint ruff",
    "format code: prettier biome dprint",
    "lint code: eslint tslint biome oxlint",
    "type check checker: mypy pyright pyre ty",
    "bundle bundler build tool: webpack vite rollup esbuild parcel turbopack rspack",
    "build tool system: maven gradle bazel cmake meson sbt",
    "framework ui: react vue angular svelte ember preact",
    "framework: django flask fastapi rails express fastify koa nestjs laravel",
    "orm: prisma drizzle typeorm sequelize knex sqlalchemy peewee",
    "documentation generator: sphinx mkdocs docusaurus vitepress hugo jekyll",
    "editor: vim neovim emacs helix vscode zed",
    "schema migration: flyway liquibase alembic",
    "state management: redux zustand mobx jotai recoil",
    "http client: axios ky httpx aiohttp",
    "date library: moment moment.js dayjs luxon date-fns",
    "log logger library: winston pino bunyan log4j logback zap logrus zerolog slog structlog loguru",
    "ci pipeline: jenkins circleci travis buildkite teamcity github gitlab bitbucket",
    "host deploy: heroku fly.io vercel netlify render railway cloudflare aws gcp azure digitalocean hetzner",
    "orchestration deploy: kubernetes nomad ecs swarm",
    "container runtime: docker podman containerd",
    "infrastructure provision: terraform pulumi cloudformation cdk opentofu",
    "proxy server: nginx caddy traefik haproxy envoy apache",
    "cdn: cloudfront cloudflare fastly akamai",
    "store bucket: s3 gcs r2 minio",
    "error track: sentry rollbar bugsnag honeybadger",
    "page alert: pagerduty opsgenie",
    "payment provider: stripe adyen paypal braintree paddle mollie",
    "email provider: sendgrid ses mailgun postmark resend mandrill",
    "sms provider: twilio vonage messagebird sinch",
    "auth authentication provider: auth0 okta keycloak cognito clerk",
    "flag provider: launchdarkly unleash flagsmith statsig",
    "issue tracker: jira linear asana trello youtrack",
    "hash algorithm: bcrypt scrypt argon2 argon2id pbkdf2 md5 sha1 sha-1 sha256 sha-256",
    "sign algorithm: hs256 rs256 es256 eddsa",
    "compress: gzip brotli zstd lz4 snappy",
    "license: mit apache-2.0 gpl gplv3 agpl bsd mpl",
    "indent indentation: tabs spaces",
    "case: camelcase snake_case kebab-case pascalcase",
    "branch: main master trunk develop",
    "level: debug info warn",
    "status: blocked unblocked done complete completed finished pending paused in-progress underway",
    ": enabled disabled",
    ": open closed",
    ": true false",
    ": allowed forbidden prohibited banned",
    ": required optional mandatory",
    ": passing failing",
)
# These stand in for each other too, but one system often has several.
LOOSE_FAMILIES = (
    "language: python javascript typescript java kotlin swift rust golang ruby php scala elixir c++ c#",
    "format: json yaml xml toml csv protobuf avro parquet msgpack",
    "monitor: datadog prometheus grafana honeycomb splunk loki cloudwatch",
    "protocol: rest grpc graphql soap",
    "day: monday tuesday wednesday thursday friday saturday sunday",
)
