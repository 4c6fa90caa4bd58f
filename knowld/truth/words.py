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
    suggests rejected someday eventually soon next temporarily sometimes ? wrongly mistakenly think guess
    vielleicht возможно quizás talvez 可能
""")
PENDING = _set("will being until till")  # not so yet, or not for good
TENTATIVE = HEDGES | PENDING
PAST = _set("""
    was were had previously formerly originally once ago yesterday took went ran made got saw met gave found
    wrote broke bought won lost began spent said told came left felt waren hatte était fue estuvo foi был
    была было были раньше 了 以前 ました でした đã
""")
NOW = _set("""
    now nowadays henceforth anymore instead actually теперь jetzt nun ahora maintenant désormais agora 现在
    現在 今後 이제
""")

LEAD_INS = _set("correction update updated actually")  # as in "Update: ..."
AGES = _set("old new current latest initial final previous actual correct more less")
INDEFINITE = _set("a an some several many most one")
# Small words that tell two things apart, when each claim has another one of a line.
OPPOSITES = tuple(
    map(_set, ("this that", "my our your their", "each all some", "to from", "with without", "before after"))
)

# Verbs, by how many values they take at once.
CHANGE_VERBS = _set("""
    moved switched migrated changed raised increased lowered reduced decreased bumped upgraded downgraded
    renamed extended shortened cut replaced swapped relocated rescheduled 迁移到 切换到 改为 改用 変更
    移行 변경 перешли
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
# With these, even a name that nothing is known of takes the place of another.
SOLE_VERBS = (AGENT_VERBS - _set("handle install")) | _set("born die reside pin default belong base")
# These run on one version of a thing. A bug may happen on many.
VERSION_VERBS = USE_VERBS | _set("be run require pin build compile target base")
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
    ban forbid prohibit deprecate mention link speak sync mirror replicate familiar interested experienced
    learn explain translate поддерживает зависит unterstützt soporta admite suporta supporte hỗ 支持 依赖
    対応 サポート 依存 지원
""")
NEED_VERBS = _set("require need depend")

# Nouns that name a setting, which has one value.
ATTRIBUTES = _set("""
    default primary owner lead manager head chair contact captain edition version port branch level mode
    format name region zone timezone url endpoint host hostname domain address path directory folder file
    bucket command tool framework library provider vendor backend engine database language runtime algorithm
    strategy policy size length width limit count threshold timeout target deadline date channel prefix
    image license licence model platform queue broker store capital ceo cto maximum minimum concurrency ttl
    interval rate font registry location optimizer supplier delimiter
    порт puerto porta cổng 端口 ポート 포트
""")
# With the nouns above, these show that an amount was chosen, and not just observed.
SETTING_WORDS = ATTRIBUTES | _set("""
    expire keep retry quota budget cache pool price cost require must sample trial duration lifetime window
    resolution
    zeitlimit größe dateigröße maximale maximal höchstens beträgt ablauf aufbewahrt gültig
    límite espera máximo máxima tamaño expira caduca caché reintentan limite délai taille tamanho massimo
    таймаут тайм-аут лимит размер максимум максимальный срок кэш кеш хранятся живёт истекает действует
    超时 过期 上限 限制 大小 保留 最大 最多 重试 缓存 有效期
    タイムアウト 期限 制限 サイズ 再試行 保持 保存 キャッシュ
    타임아웃 만료 제한 최대 크기 hạn chờ önbellek süresi όριο مهلة अवधि सीमा
""")
# As a title's last word, these may only say what kind of thing a note is about.
ONE_OF_MANY = _set("""
    file tool library endpoint command contact platform language format cache queue sample name policy
    strategy model bucket image
""")
MEASURES = _set("""
    radius frequency temperature cap delay debounce share capacity objective gate period speed weight height
    depth fee payout
""")
# In a title, these say that an amount has changed.
RESIZED = _set("""
    longer shorter bigger larger smaller higher lower tightened relaxed resized doubled halved updated revised
""")
# An amount beside one of these is one reading of many.
READINGS = _set("""
    result score latency throughput measure measurement benchmark reading reach peak average median take
    incident outage downtime show example option scenario
""")
# With one of these, a value is one of several on offer, unless it is a limit.
CHOICES = _set("""
    can may among including included includes include several some various multiple other others alongside
    either offer offers choose chooses pick picks select selects option options optional optionally choice
    choices preset presets variant variants supports support accepts accept handles recognizes recognises
    lets available e.g kann können puede pueden peut peuvent pode podem может могут kan 可以 支持 でき
""")
BOUNDS = _set("limit minimum default only")
# A thing does these on just one port, branch or version.
BINDING_VERBS = LIGHT_VERBS | _set("be listen serve start bind live escuta escucha écoute lauscht слушает")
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
        "local locally",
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
