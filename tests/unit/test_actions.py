import pytest

from sitecrawler.urls.actions import is_action
from sitecrawler.urls.parts import resolve

HEX = "9d1e4b7a03c8f6521ab04e7d6c93f8a2"
ACTIONS = f"""
/plugins.php?plugin=cache&_wpnonce=5f2c9a71be /index.php?title=Main&token={HEX}%2B%5C /doku.php?id=a&sectok={HEX}
/course/mod.php?hide=12&sesskey=XkqTqLmBaa /viewtopic.php?t=3&bookmark=1&hash=5f2c9a71 /forum.php?formhash=5f2c9a71
/index.php?option=com_x&{HEX}=1 /index.php?topic=3;e5f2c9a7={HEX} /flag/flag/likes/3?token=Xk3Tq9-LmB2
/index.php?title=Main&action=delete /index.php?title=Main&action=markpatrolled /doku.php?id=start&do=edit
/doku.php?id=start&do=admin /comment.php?action=approvecomment&c=3 /posting.php?mode=delete&p=3 /?task=article.publish
/home.php?mod=spacecp&ac=favorite /list?step=remove&n=3 /list?delete=3 /shop/?add-to-cart=9 /?q=node/5/delete
/posts/5/delete /posts/delete/5 /blog/my-post/delete/ /node/5/edit /topics/7/lock /issues/4/watch /vote/5 /cart/add/3
/notifications/mark_all_read /inbox/markAsRead /deleteInvoice.php /del.php?id=3 /unsubscribe /like?post=3 /cart/clear
/owner/repo/_delete/main/a.go /projects/a/wiki/Start/edit /docs/5/delete /news/delete/5 /Items/Delete/5
/articles/delete?id=3 /faq/edit/3 /blog/admin/posts /blog/wp-admin/ /blog/wp-admin/upload.php /docs/wp-admin/
/wp-admin/ /blog/wp-admin/edit.php /admin/auth/user/ /administrator/index.php /adm/index.php /mcp.php?i=main /admin.php
/logout /users/sign_out /accounts/logout/ /login/logout.php /Account/LogOff /ucp.php?mode=logout /logout/{HEX} /?logout
/index.php/Special:UserLogout /index.php?title=Special:UserLogout /wiki/Spezial:Abmelden /wiki/Special:用户退出
/index.php?route=account/logout /index.php?page=logout /blog/logout /logout.html /#/logout /退出登录
""".split()
PAGES = f"""
/ /how-to-log-out /blog/how-to-delete-a-file /help/why-the-editor-must-sign-off-each-story /docs/csrf-token
/search?q=rollback /?s=logout /index.php?title=Trash&action=view /index.php?title=Main&action=history
/index.php/Delete_Old_Records /index.php/Edit_History /wiki/Delete /wiki/Logout /wiki/User:Admin /doku.php?id=edit
/2023/01/09/rollback-plan/ /2023/01/09/undo/ /t/rollback-plan/55 /questions/12/delete-a-file /tag/delete /author/admin/
/users/admin /docs/admin/install /docs/commands/delete /help/delete-account /sql-delete.html
/owner/repo/src/branch/main/delete.php /archive/2020 /archive /new /updates
/list?pageToken={HEX} /price?token=bitcoin /commit?hash={HEX} /issues?status=closed /mail?folder=trash /?mode=list
/login?next=/logout /changes?hideminor=1&hide_all=1 /administration-of-justice /catalogoutline /editorial /?edit=0
/新闻/英国退出欧盟 /forum.php?mod=viewthread&tid=3 /viewtopic.php?t=3&start=10 /user-update /index.php?action=archive
""".split()


@pytest.mark.parametrize("target", ACTIONS)
def test_a_link_that_changes_the_site_is_an_action(target):
    assert is_action(resolve(target, "http://site.test/"))


@pytest.mark.parametrize("target", PAGES)
def test_a_page_whose_address_has_such_a_word_is_none(target):
    assert not is_action(resolve(target, "http://site.test/"))
