"""Which of Scrapy's download slots a host's requests take."""

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.scheduling.pace import MOST_AT_ONCE
from sitecrawler.urls.parts import site_of

_PER_HOST = "CONCURRENT_REQUESTS_PER_DOMAIN"


class DownloadSlots:
    """Scrapy would have one slot for each host name. Ours are told apart by port too, unless the user names one."""

    def __init__(self, settings: BaseSettings) -> None:
        self.most = settings.getint(_PER_HOST)
        priority, project = settings.getpriority(_PER_HOST) or 0, SETTINGS_PRIORITIES["project"]
        # Whether that number is the user's. If not, it only bounds a pace that follows the host.
        self.is_chosen = priority > project or (priority == project and self.most != MOST_AT_ONCE)
        # By name: its own concurrency if it has one, and its delay.
        self.limits = {
            name: (int(slot.get("concurrency", 0)) or None, float(slot.get("delay", settings["DOWNLOAD_DELAY"])))
            for name, slot in settings.getdict("DOWNLOAD_SLOTS").items()
        }

    def name_of(self, url: str) -> str:
        site = site_of(url)
        if not self.limits:
            return site
        hostname = site.partition(":")[0]
        return next((name for name in (hostname, "www." + hostname) if name in self.limits), site)
