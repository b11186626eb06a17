"""The English wordings that mark a lasting intent, by the kind of fact that they state."""

import re

_ADVERBS = r"(?: (?:really|strongly|generally|usually|always|much|also|explicitly|just|only|all|finally|do))*"
_HANDLING = (
    "use|commit|push|force|deploy|touch|modify|edit|change|delete|drop|remove|add|install|merge|rebase|run|store|log"
    "|upgrade|bump|write|put|include|introduce|rename|expose|share|send|call|hard-?code|print|create|break|mock|skip"
    "|disable|import|mention|suggest|recommend|book|schedule|contact|email|exceed|spend|overwrite|refactor|reformat"
    "|rely|depend|publish|release|ship|apologi[sz]e"
)
_NO_VERB = "an?|the|been|seen|had|got|saw|heard|knew|know|thought|t?here|happy|glad|good|nice|great|fun|give up"
_ORDER = rf"(?:never|always) (?!\w\w+[^e](?:ed|ing)\b|(?:{_NO_VERB})\b)\w"
_NAMED = r"(?-i:[A-Z`])"
_GUESS = (
    r"(?:have (?:been|had|\w+ed|forgotten)|feel|really|say|admit"
    r"|be (?:an?|the|some\w*|so|such|quite|really|very|wrong|broken|missing|tired|\w+ing))\b"
)
_FEW_WORDS = r"(?!`)(?:\S+ ){1,8}(?<!\bit )(?<!that )(?<!\ba )"
_BOUND = r"(?:under|below|within|above|at (?:most|least)|(?:less|fewer|shorter|no more|no longer) than) \W?\d"
_COMPATIBLE = r"(?:backwards?[ -])?compatible\b"
_EVERY = r"(?:all|every|any)\b(?! (?:of|the|these|those|that|this|my|right|good|set)\b)"
_HABIT = (
    r"(?:(?:before|after) (?:every|each|any)\b|before (?:you )?(?:commit|push|merg|deploy|releas)\w*\W*$"
    r"|whenever\b|(?:every|each) time you\b|by default\W*$|at all times\b)"
)
_REPLIES = (
    r"(?:answers|replies|responses|explanations|summaries|commits|commit messages|comments|functions|PRs"
    r"|pull requests|diffs|lines|emails|messages)\b"
)
_HERE = r"(?:this|our|the) (?:project|repo|repository|codebase|team|app|company)"
_WE_WILL = r"(?:let'?s|we(?:'ll| will| are going to|'re going to|'re gonna))"
_WHEN = r"(?:later|tomorrow|next (?:week|sprint|time|session)|(?:by|before|on) (?:\w+day|the (?:release|launch)))\b"

_WORDINGS = {
    "task": (
        r"^(?:we|i|you) (?:still (?:need|have)|(?:'ll|will) (?:still )?need) to \w|^(?:we|i|you)'ll need to \w",
        rf"^{_FEW_WORDS}still (?:needs? (?:to be \w|\w+ing\b)|(?:has )?to be \w)|^still (?:need|have) to \w",
        r"^(?:remind me|(?:don'?t|do not) (?:let me )?forget|remember) to (?!always|never)\w",
        rf"^(?:we|i) (?:need to|have to|should|must) (?!go\b|leave|run\W*,|talk|head).*\b{_WHEN}",
        r"^(?:later|tomorrow|next|next week|after that|afterwards),? (?:we|i) (?:need to|have to|should|must) \w",
        r"^(?:the )?(?:next step|remaining (?:work|task)) is \w|^what'?s left is \w",
        r"^we (?:still )?(?:haven'?t|have not) (?:written|added|updated|fixed|migrated|tested|decided|set up) \w",
    ),
    "constraint": (
        rf"(?:^(?:you |we )?|[,:;—] ?(?:and |but |so |please )*){_ORDER}",
        rf"^(?:do not|don'?t) (?:ever|{_HANDLING})\b|\band (?:never|do not|don'?t) (?:{_HANDLING}) ",
        rf"[,;—] ?(?:so |please )*(?:do not|don'?t) (?:ever|{_HANDLING}) [^,]+$",
        rf"^{_FEW_WORDS}must(?:n'?t)? (?!{_GUESS})|^must (?:support|run|work|stay|not) ",
        r"(?<!that )\bshould (?:never|always)\b|\bunder no circumstances",
        r"(?:\b(?:is|are)|'re) (?:not (?:allowed|permitted|an option)|forbidden|banned|prohibited|off[ -]limits"
        r"|mandatory|non-negotiable)\b|\b(?:isn|aren)'t (?:allowed|permitted|an option)\b",
        rf"^(?:we|you) (?:can ?not|can'?t|may not|shouldn'?t|should not) (?:{_HANDLING}|afford|go over)\b",
        r"^(?:(?:we|you) (?:can |may )?)?only (?:ever )?(?:use|support|deploy)\b|^we(?:'re| are) (?:limited|stuck on) ",
        rf"^{_FEW_WORDS}(?:needs?|has|have) to (?:support|handle|stay|remain|comply|(?:run|work) (?:on|offline|without)"
        rf"|be (?:{_BOUND}|{_COMPATIBLE}|\w+[ -]compliant))",
        rf"^{_FEW_WORDS}(?:should (?:be|stay|remain) (?:{_BOUND}|{_COMPATIBLE})|(?:can ?not|can'?t|should not) exceed)",
        rf"^(?:keep|stay) (?:\S+ ){{0,5}}(?:{_BOUND}|{_COMPATIBLE}|in sync\b|stable\b|unchanged\b)",
        r"^it(?:'s| is) (?:\w+ )?(?:important|essential|critical|required) (?:that|to) \w",
        rf"^\w+s should be (?:stored|written|named|formatted|in {_NAMED})",
        rf"^{_EVERY} (?:\S+ ){{1,4}}(?:should|needs?|requires?|(?:has|have) to|go(?:es)? through)\b",
        rf"^(?:make sure|ensure) (?:that )?{_EVERY}",
        r"^(?:no|i (?:don'?t|do not) want any) (?:new|more|external|breaking|third-party) \w+(?:,? please)?\W*$",
        r"^no \w+(?: \w+)?,? please\W*$",
        r"^no (?!\w+ (?:is|was|were|are|I)\b)(?:\S+ ){1,4}(?:allowed|ever|on \w+days|without \w|in (?:prod|commit))",
        r"^(?:make sure|be sure|remember|i (?:want|need) you) (?:to |you |that you )(?:always|never|don'?t|do not)\b",
        r"^(?:avoid|stay away from|steer clear of) (?!the |.*\bown\W*$)\w",
        r"^stop (?:using|adding|putting|writing|suggesting|apologi[sz]ing|asking|committing)\b",
        r"^leave (?:\S+ ){1,5}(?:alone|untouched)\b|^(?:ask|check with) (?:me )?(?:first )?before \w+ing\b",
        r"^(?:i am|i'm|my \w+ is) (?:an? )?(?:allergic|vegetarian|vegan|\w+[ -]intolerant|colou?r[ -]?blind)\b",
        r"^i (?:have an? \w+ allergy|(?:can ?not|can'?t|don'?t|do not) (?:eat|drink)\b)",
    ),
    "preference": (
        rf"^(?:i|we|{_HERE})(?:'d| would)?{_ADVERBS} (?:prefers?|rather|hate|dislike|favou?r|can'?t stand)\b",
        r"\b(?:and|but|so) (?:i|we) prefer \w|^i(?: want|'d like| would like) you to use (?!th)\w",
        r"^(?:i|we) (?:always|never|only|usually|normally|tend to) (?:use|want|write|work|run|like|fly|eat|book)\b",
        rf"^(?:i|we){_ADVERBS} (?:like|love) (?!your |you\b|th|it\b|what|how|where|\w+ing\b)",
        rf"^(?:i|we){_ADVERBS} (?:don'?t|do not) like (?!your |th|it\b|what|how|where)",
        rf"^(?:i|we){_ADVERBS} (?:don'?t|do not) want (?:you to|any|\w+s\b)|^i(?:'m| am) (?:not )?a (?:big )?fan of\b",
        rf"^we{_ADVERBS} (?:don'?t|do not) (?:want|use|support|allow)\b",
        rf"^i(?: want| need|'d like| would like) (?:(?:\w+ ){{0,2}}{_REPLIES}|{_EVERY})",
        r"^(?:prefer|favou?r) \w|^my (?:preference|preferred|favou?rite)\b|^(?:you can )?(?:call|address) me \w",
        rf"(?:^|you to )(?:keep|write|format) (?:your |the |all |my )?{_REPLIES}",
        rf"^(?:your )?{_REPLIES} should\b|^be (?:concise|brief|terse|direct)\b",
        rf"^(?:answer|reply|respond|talk to me) (?:only )?in {_NAMED}",
        rf"^(?:use|write) \S+(?: \S+){{0,4}}? (?:everywhere|throughout|(?:for|in|on) {_EVERY}|in {_HERE})",
        r"^use (?:\S+ ){0,2}(?:tabs|spaces|quotes|indent\w*|\w+[_-]?case|type hints|units|spelling|english)\b",
        rf"^(?:{_HANDLING}|ask|check|format|show|tell|update|make sure)\b.* {_HABIT}|^(?:whenever|every time) you\b",
        r"\b(?:from now on|from here on|going forward|in (?:the )?future,|by convention|our convention|as a rule)",
    ),
    "decision": (
        rf"^(?:we|i|{_HERE})(?:'ve| have| has)?{_ADVERBS} (?:decided|agreed|settled on|chose|chosen|picked(?! up)"
        r"|opted|went with|standardi[sz]ed)\b|^(?:decided|agreed) (?:to|on) \w|^(?:the|our) plan is to \w",
        rf"^{_WE_WILL}{_ADVERBS} (?:go with|go for|stick (?:with|to)|switch (?:over )?to|use|adopt|standardi[sz]e"
        rf"|(?:deploy|host) (?:\S+ )?(?:to|on)|(?:move|migrate) (?:from \S+ )?to {_NAMED}|be using|store)",
        r"^we(?:'re| are|'ve| have)?(?: now)? (?:going with|sticking|using|switch\w+|mov(?:ing|ed) (?:to|from|off)"
        r"|migrat\w+ (?:to|from)|dropping|deprecated|no longer|deploying (?:to|on))\b",
        r"^we(?: now)? (?:use|deploy|host|follow|target|(?:release|ship)(?= (?:to|on|every|from)\b)) (?!it\b|to do\b)",
        rf"^{_HERE} (?:uses|runs on|targets|follows)\b",
        r"^we (?:won'?t|will not) (?:use|support|be using)\b|^(?:the|our|my) (?:final )?decision (?:is|was) \w",
        r"^use \S+(?: \S+){0,5}?,? (?:instead of|rather than|not) \w",
        r"^use \S+(?: \S+)? (?:for|as) (?!now|th[ia]|me\b)\w",
        rf"^(?:go|going|stick) with (?!your|my|th)\w|^we (?:should|need to|have to) (?:use|switch to) {_NAMED}",
    ),
    "procedure": (
        r"^to (?:deploy|release|build|test|publish|run|start|set up)\b[^,]{0,40}, (?:run|use)\b",
        r"^(?:the )?(?:tests|builds|migrations|deploys) (?:are )?run (?:with|via|using) \S",
    ),
    "fact": (
        r"^i (?:work (?:at|for|as)|live in|am based in)\b|^i'm based in\b|^i use (?!it\b|th|to\b)\w",
        rf"^(?:i'm|i am|we're|we are) on (?!\w+day){_NAMED}\S+ \d|^i(?: work|'m| am) in \S+ time(?: ?zone)?\W*$",
        r"^(?:the|our) (?:\S+ ){1,3}(?:lives?|(?:is|are) (?:hosted|stored|kept)) (?:in|on|at|under) \S",
    ),
}
_PATTERNS = {kind: re.compile("|".join(wordings), re.I) for kind, wordings in _WORDINGS.items()}


def kind_of(sentence: str) -> str | None:
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(sentence)), None)
