"""Which of Scrapy's download slots a host's requests take."""

from scrapy.settings import BaseSettings

from sitecrawler.urls.parts import site_of


class DownloadSlots:
    """Scrapy would have one slot for each host name. Ours are told apart by port too, unless the user names one."""

    def __init__(self, settings: BaseSettings) -> None:
        default = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), settings.getfloat("DOWNLOAD_DELAY")
        # By name: its concurrency and its delay.
        self.limits = {
            name: (int(slot.get("concurrency", default[0])), float(slot.get("delay", default[1])))
            for name, slot in settings.getdict("DOWNLOAD_SLOTS").items()
        }

    def name_of(self, url: str) -> str:
        site = site_of(url)
        if not self.limits:
            return site
        hostname = site.partition(":")[0]
        return next((name for name in (hostname, "www." + hostname) if name in self.limits), site)
