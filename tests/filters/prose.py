"""Made-up prose and advertising in English and Chinese, for the tests of the n-gram scorers."""

import random

from zhconv_rs import zhconv

_SLOTS = {
    ("en", "prose"): [
        "In early spring,|After the long drought,|Before the war,|Every autumn,|Some years later,|At low tide,",
        "the village council|a young surveyor|the old ferryman|her elder brother|the monks of the valley|our teacher",
        "repaired|measured|described|abandoned|painted|rebuilt",
        "the stone bridge|a narrow canal|the northern wall|an empty granary|the harbour road|that wooden tower",
        "with great care.|for the second time.|against all advice.|and then went home.|in under a week.|without pay.",
    ],
    ("en", "advert"): [
        "Hurry!|Hot deal!|Today only!|Click here!|Last chance!",
        "Buy|Grab|Order|Win|Get",
        "cheap shoes|free coupons|luxury watches|casino chips|new phones",
        "online now|at half price|with fast shipping|in our app|before they sell out",
    ],
    ("zh", "prose"): [
        "初春时节，|大旱之后，|战争以前，|每到秋天，|几年以后，|退潮的时候，",
        "村里的长老|年轻的测量员|那位老船夫|她的哥哥|山谷中的僧人|我们的老师",
        "修好了|丈量了|记录了|放弃了|画下了|重建了",
        "那座石桥|一条狭窄的水渠|北面的城墙|空着的粮仓|通往港口的路|河边的木塔",
        "，十分用心。|，这已是第二回。|，不听任何劝告。|，然后回家去了。|，只用了六天。|，没有收工钱。",
    ],
    ("zh", "advert"): [
        "快来！|超值优惠！|仅限今日！|点击这里！|最后机会！",
        "购买|抢购|订购|赢取|领取",
        "便宜鞋子|免费礼券|名牌手表|游戏金币|新款手机",
        "马上下单|全场半价|包邮到家|扫码立减|售完即止",
    ],
}


def paragraphs(language, count, *, kind="prose", seed=0, sentences=6):
    draw, space = random.Random(seed), " " if language == "en" else ""
    slots = [choices.split("|") for choices in _SLOTS[language, kind]]
    return [space.join(draw.choice(slot) for _ in range(sentences) for slot in slots) for _ in range(count)]


def shuffled(language, text):
    words = text.split() if language == "en" else list(text)
    random.Random(0).shuffle(words)
    return (" " if language == "en" else "").join(words)


def traditional(text):
    converted = zhconv(text, "zh-hant")
    assert converted != text
    return converted


def write_references(project):
    """Writes ref/en.jsonl and ref/zh.jsonl, and returns a `language` section that tells the two apart."""
    for language in ("en", "zh"):
        project.write(f"ref/{language}.jsonl", paragraphs(language, 30, seed=1))
        project.write(f"lid/{language}.jsonl", paragraphs(language, 10) + paragraphs(language, 10, kind="advert"))
    return {"fit": {"en": "lid/en.jsonl", "zh": "lid/zh.jsonl"}, "keep": ["en", "zh"], "min_score": 0}
