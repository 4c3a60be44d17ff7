"""Little stories put together from sentence patterns.

The articles are far too few to learn a language from. This one is small enough for a model to learn in seconds.
"""

from collections.abc import Iterator
from random import Random

# A story takes one word for each slot, and then one sentence from each step of the plot.
_SLOTS = {
    "en": {
        "hero": "fox|rabbit|bear|mouse|goat|fisherman|baker|farmer",
        "kind": "young|small|tired|curious|clever|quiet",
        "helper": "owl|heron|turtle|miller|ferryman|shepherd",
        "place": "river|forest|harbour|market|orchard|mountain",
        "thing": "key|bell|lantern|basket|letter|map",
        "colour": "silver|golden|red|blue|green",
        "spot": "under the bridge|behind the mill|in the tall grass|beside the well|on a flat stone",
        "season": "spring|summer|autumn|winter",
        "food": "apples|honey|bread|cheese|chestnuts",
    },
    "zh": {
        "hero": "狐狸|兔子|小熊|老鼠|山羊|渔夫|木匠|农夫",
        "kind": "年轻|瘦小|勤劳|好奇|聪明|安静",
        "helper": "猫头鹰|白鹭|乌龟|老船夫|牧羊人|老奶奶",
        "place": "河边|森林|港口|集市|果园|山上",
        "thing": "钥匙|铃铛|灯笼|篮子|帽子|地图",
        "colour": "银色|金色|红色|蓝色|绿色",
        "spot": "石桥下面|磨坊后面|高高的草丛里|水井旁边|一块大石头上",
        "season": "春天|夏天|秋天|冬天",
        "food": "苹果|蜂蜜|馒头|花生|栗子",
    },
}
_PLOTS = {
    "en": (
        "One morning in {season}, a {kind} {hero} set out for the {place}."
        "|Once there was a {kind} {hero} who lived near the {place}."
        "|One {season} evening, a {kind} {hero} was walking home from the {place}."
        "|Long ago, a {kind} {hero} came to the {place} to sell {food}.",
        "A strong wind rose and carried off his {colour} {thing}."
        "|It began to rain, and in his hurry he dropped his {colour} {thing}."
        "|When he woke from a short sleep, his {colour} {thing} was gone."
        "|A thick fog came down, and he lost his {colour} {thing} on the road.",
        "He searched until the sun went down, but he could not find it."
        "|He asked all of his neighbours, but nobody had seen it."
        "|He sat down by the path and did not know what to do."
        "|He looked behind every tree and under every leaf.",
        'At last he met an old {helper}, who said, "Have you looked {spot}?"'
        '|Then a friendly {helper} called to him, "I saw something shining {spot}."'
        '|"Do not worry," said a passing {helper}, "we will look for it together."'
        "|A wise {helper} heard the story and offered to help.",
        "The two of them hurried off and found the {thing} {spot}."
        "|Sure enough, the {thing} was lying {spot}."
        "|Before long, they saw the {thing} {spot}, as good as new.",
        "The {hero} thanked the {helper} with a gift of {food}."
        "|That night, the {hero} and the {helper} shared some {food} by the fire."
        "|From that day on, the {hero} and the {helper} were the best of friends."
        "|The {hero} was so happy that he sang all the way home.",
    ),
    "zh": (
        "{season}的一个早晨，{kind}的{hero}出门到{place}去。"
        "|从前，有个{kind}的{hero}住在{place}附近。"
        "|{season}的一天傍晚，{kind}的{hero}正从{place}往家走。"
        "|很久以前，{kind}的{hero}来到{place}卖{food}。",
        "忽然刮起一阵大风，把他的{colour}{thing}吹走了。"
        "|天下起了大雨，他在慌忙中弄丢了{colour}的{thing}。"
        "|他睡了一小会儿，醒来发现{colour}的{thing}不见了。"
        "|路上起了浓雾，他的{colour}{thing}不知掉在了哪里。",
        "他一直找到太阳落山，还是没有找到。|他问遍了所有的邻居，可是谁也没有见过。"
        "|他坐在小路旁，不知道该怎么办才好。|他把每一棵树和每一片叶子都看了一遍。",
        "后来他遇见了{helper}，对方问：“你去{spot}找过吗？”"
        "|这时，热心的{helper}对他喊：“我看见{spot}有东西在发光。”"
        "|路过的{helper}说：“别着急，我们一起去找吧。”"
        "|{helper}听说了这件事，马上赶来帮忙。",
        "他们赶紧跑过去，在{spot}找到了{thing}。|果然，{thing}就躺在{spot}。"
        "|没过多久，他们就在{spot}看见了{thing}，一点儿也没有坏。",
        "为了表示感谢，{hero}送给{helper}许多{food}。|那天晚上，{hero}和{helper}坐在火炉边一起吃{food}。"
        "|从那以后，{hero}和{helper}成了最好的朋友。|{hero}高兴极了，一路唱着歌回了家。",
    ),
}
LANGUAGES = tuple(_PLOTS)


def stories(language: str, count: int) -> Iterator[str]:
    random = Random(0)
    for _ in range(count):
        words = {slot: random.choice(choices.split("|")) for slot, choices in _SLOTS[language].items()}
        sentences = (random.choice(step.split("|")).format(**words) for step in _PLOTS[language])
        yield (" " if language == "en" else "").join(sentences)
