"""Word lists for search: stop words, affixes and related English words."""

# ISO 639-1 code -> the words that a query drops. Accents are ignored.
STOP_WORDS = frozendict(
    en="a about after again all also am an and any are as at be because been before being both but by can could did "
    "didn't do does doesn't doing don't each for from had happen happened happens has have having he her here hers "
    "herself him himself his how i if in into is isn't it its itself just many me much my no nor not now of on onto or "
    "our shall she should so some such than that the their them themselves then there these they this those to too "
    "until upon us very was wasn't we were what when where whether which while who whom whose why will with would you "
    "your",
    fr="à au aux avait avec ce ces cette combien comment dans de des du elle elles en est et était il ils je la le les "
    "leur lui ne on ont ou où par pas pour pourquoi quand que quel quelle quelles quels qui quoi sa se ses son sont "
    "sur t un une y",
    es="a al como con cual cuales cuando cuanto cuantos de del donde el ella ellos en era es esta este fue ha la las "
    "le lo los no o para por que quien quienes se son su sus un una y",
    pt="a ao as com como da das de do dos e ela ele em era esta foi na nas não no nos o onde os ou para por porque "
    "qual quando quantos que quem se seu sua um uma",
    it="a al alla che chi come con cosa da dei del della di dove e era gli ha i il in la le lo nel nella non o per "
    "perché qual quale quando quanti si sono su sua suo un una",
    de="als am an auf aus bei das dass dem den der des die ein eine einem einen einer er es für hat hatte ihr ihre im "
    "in ist mit nach nicht oder sein seine sich sie sind und von wann war warum was welche welcher welches wem wen "
    "wer wie wird wo wurde zu zum zur",
    nl="aan dat de die een en had heeft het hij hoe in is met naar niet of op te van voor waar waarom wanneer was wat "
    "welke wie ze zij zijn",
    sv="att av de den det en ett för hade han har hon hur i inte med när och om på som till vad var varför vem vilken "
    "är",
    pl="a co czy dlaczego do gdzie i jak jaka jaki jest kiedy kto który ma na nie o od po się to w z za że",
    ru="а был была было в во где его её и из к как какая какой когда кто ли на не о он она они от по почему с "
    "сколько у что это",
    ar="أين إلى التي الذي عن على في كم كيف لماذا ما ماذا متى من هل هو هي",
    he="איך איפה את האם הוא היא זה כמה למה מה מי מתי על עם של",
    ko="그 누가 누구 무슨 무엇 뭐 어디 어떤 어떻게 언제 왜 이",
)
# Function words of Chinese and Japanese, which are written without spaces.
UNSPACED_STOP_WORDS = (
    "为什么|為什麼|什么|什麼|怎么|怎麼|哪里|哪裡|多少|[的了是在谁誰哪吗嗎呢和有他她它何]"
    "|ですか?|ますか?|どこ|なぜ|いつ|だれ|[のはがをにでとかもへ]"
)
KOREAN_PARTICLES = (
    "에게서|에서|에게|한테|께서|으로|부터|까지|처럼|보다|이다|이나|이랑|이란|[은는이가을를의에로와과도만들랑께]"
)

# Words of a question -> words that an answer uses in their place. They rank a passage, but never select one.
RELATED_ENGLISH_WORDS = frozendict(
    {
        "feel react": "afraid alarmed amazed angry anxious ashamed astonished delighted despair disappointed fear "
        "frightened furious glad grateful grief happy horror jealous joy pity pleased proud rage rejoiced sad sorrow "
        "sorry surprised terrified troubled unhappy wept worried",
        "injured injury hurt wounded": "bleeding blistered broken bruised burned hurt injured lame scar wounded",
        "alive survive": "alive dead survived killed drowned buried",
        "die kill": "die drowned hanged killed murdered perished slain",
        "sink wreck": "foundered sank shipwreck wrecked",
        "color": "black blue brown golden green grey hazel red white yellow",
        "far distance": "days hours kilometres leagues miles",
        "name call": "called named",
        "ask tell say": "answered asked cried replied said told",
        "marry wedding": "bride husband marriage married wedding wife",
        "want": "desired longed wished",
        "live": "dwelt home",
    }
)
# A passage tag (a character attribute or an item kind) -> a pattern for the normalized questions that ask for it.
QUESTION_PATTERNS = frozendict(
    location=r"\b(?:where|whereabouts|donde|onde|dove|wo|waar|gdzie|где|어디\w*)\b|^ou\b|哪|ど こ",
    life=r"\b(?:alive|dead|died?|living|survived?|vivante?|morte?|viv[oa]|muert[oa]|tot|lebt)\b",
    condition=r"\b(?:alive|dead|injured|hurt|wounded|ill|sick|health|condition)\b",
    holds=r"\b(?:who (?:has|had)|owns?|carry|carries|carrying|holds?|holding|possess\w*)\b|^what does .* have\b",
    knows=r"\b(?:knows?|knew|aware|sait|sabe|weiss)\b",
    relationship=r"\b(?:related|relationship|relation)\b|^(?:what|who) (?:is|was) .+ to \w",
    event=r"^(?:when|quand|cuando|quando|wann)\b|\b(?:what|which) (?:year|date|day)\b",
)
