"""The words and patterns by which the rules know an author, a price and the like."""

import re

# The labelled pages are nearly all in English. These let the model read the same cues in Chinese.
ENGLISH = {
    chinese: word
    for word, translations in {
        "copyright": "版权 版權 转载 轉載 ICP 备案",
        "disclaimer": "声明 聲明 免责",
        "previous": "上一篇 上一页 上一頁 上一条",
        "next": "下一篇 下一页 下一頁 下一条",
        "related": "相关 相關 推荐 推薦 猜你 热门 熱門 排行",
        "share": "分享 收藏 打印 点赞",
        "reply": "回复 回覆 举报 只看 楼主",
        "comments": "评论 評論",
        "posted": "发表于 發表於 发布 来源 來源 作者 编辑 責編 责编",
        "views": "浏览 阅读 点击",
        "login": "登录 登錄 注册",
        "subscribe": "关注 扫码 二维码 下载",
        "tags": "标签 標籤 关键词",
        "home": "首页 首頁 当前位置 返回",
        "joined": "积分 帖子 威望 金币",
    }.items()
    for chinese in translations.split()
}
CHINESE_WORD = re.compile("|".join(ENGLISH))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words in an element's classes and id, as `outline.words_of_element` gives them.
AUTHOR_NAMES = _words(
    "author username user-name nickname nick poster creator byline authi bigusername displayname sender commenter "
    "user name from fn"
)
POST_NAMES = _words("post comment reply answer message messages msg email mail change note journal floor")
TOC_NAMES = _words("toc toctree")
CHAPTERS_NAMES = TOC_NAMES | _words("contents chapter chapters chapterlist catalog mulu volume listmain")
MENU_NAMES = _words("menu")
HINT_NAMES = _words("help helptext hint form-text")
TAB_NAMES = _words("tab tabs tabbed tablist")

THREAD_PATH = re.compile(
    r"(?<![a-z]-)(?<![a-z])(?:(?:show)?threads?|(?:view)?topic|forum|bbs|discussions?|questions?|tickets?|tktview"
    r"|issues?|bugs?|message|msg)(?!-?[a-z])"
)
PROFILE_LINK = re.compile(
    r"(?<![a-z])(?:u|users?|members?|memberlist|profiles?|people|authors?|space|uid)[/.=?-]|/[@~]"
)
NO_POSTING_DATE = re.compile(r"join|regist|since|edit|modified|last |注册|註冊|最后|最後|编辑", re.I)
TICKET_FIELD = re.compile(
    r"(status|state|priority|severity|resolution|assignee|assigned to|owner|owned by|reporter|reported by"
    r"|milestone|component|labels|状态|优先级|严重程度|指派给|负责人|处理人) ?(?:[:：]|$)",
    re.I,
)
STATUS = re.compile(r"open|closed|merged|resolved|开启中|已关闭|已解决", re.I)
QUOTING = re.compile(r"(?:said|wrote|说|写道) ?[:：]\W*$|^Originally Posted by|^Quote from")
PRICE = re.compile(r"[$€£¥￥] ?\d|\d ?[€元]")
VARIANT_LABEL = re.compile(
    r"(?:(?:available|select|choose)(?: an?| your)? |选择)?"
    r"(?:sizes?|colou?rs?|variants?|尺码|尺寸|规格|颜色)(?: ?[:：]| |$)",
    re.I,
)
SHOP_BUTTON = re.compile(r"add to|buy|cart|guide|chart|quantity|write a review|购|数量", re.I)
ATTACHMENTS_LABEL = re.compile(r"\W*(?:(?:相关)?(?:附件|附表)(?:下载|列表)?|attachments?\b)[\W\d]*", re.I)
SMALL_PRINT = re.compile(
    r"\W*(?:(?:责任)?编辑 ?[:：|丨/]|責任編輯|责编|[上下]一[篇条页][:： ]"
    r"|(?:免责|版权|特别|郑重)?声明[:：】]|扫一扫|打印本页|关闭窗口|分享到|暂无评[论价]"
    r"|[\w ]{0,30}\b(?:[Nn]o|not have any) (?:reviews|comments) yet|Be the first to (?:review|comment))"
)
AUTHOR_LABEL = re.compile(r"(?:author|from|by|posted by|作者|发件人)(?: ?[:：]| )", re.I)
SUGGESTIONS_HEADING = re.compile(
    r"\W*(?:(?:products |items )?(?:you(?:'ve| have)? |your )?recently viewed|you (?:may|might) also"
    r"|customers (?:who|also)|(?:related|similar|recommended) (?:products|items|posts|articles|stories)"
    r"|最近浏览|浏览(?:历史|记录)|猜你喜欢|看了又看|为[你您]推荐|(?:相关|热门|精彩)(?:推荐|文章|新闻|阅读|资讯)|(?:推荐|延伸)阅读)",
    re.I,
)
