"""The steps that the browser tests share."""

from urllib.parse import urlsplit

from tests.console.office import id_of_alert


def click_through(element):
    """Click, and wait for the whole of the next page. A bare click returns when that page has only begun to arrive."""
    element.click()
    element.page.wait_for_load_state()


def press(page, name):
    click_through(page.get_by_role("button", name=name, exact=True))


def follow(page, name):
    click_through(page.get_by_role("link", name=name).first)


def text_of(page, selector="main"):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).split())


def queue(page, query=""):
    """The accounts in the queue, or their pseudonyms."""
    assert page.goto(f"/?{query}").ok
    return [name.split("(")[-1].strip(")") for name in page.locator(".queue a").all_inner_texts()]


def open_alert(page, workdir, user, number=0):
    page.goto(f"/alerts/{id_of_alert(workdir, user, number)}")


def fill_in(page, summary, label, text):
    page.get_by_text(summary, exact=True).click()
    page.get_by_label(label).fill(text)


def fields_of(page, action):
    return page.locator(f"form[action='{action}']").first.evaluate("form => Object.fromEntries(new FormData(form))")


def post(page, action, fields):
    """Send a form directly, as the page's own browser."""
    origin = "{0.scheme}://{0.netloc}".format(urlsplit(page.url))
    return page.request.post(action, form=fields, headers={"Origin": origin}, max_redirects=0)


def other_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab
