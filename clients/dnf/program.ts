/**
 * dnf's command line cannot be told what another machine has installed, so this uses its library. It reads a `Query` from
 * query.json, downloads the packages and checks their signatures, and writes an `Answer` to answer.json.
 */
export const RESOLVER_PROGRAM = `
import json, os, sys
import dnf, hawkey

query = json.load(open("query.json"))
conf = dnf.conf.Conf()
conf.installroot = os.path.abspath("root")
conf.cachedir = os.path.abspath("cache")
conf.persistdir = os.path.abspath("state")
conf.install_weak_deps = False
conf.best = True
conf.module_platform_id = "platform:el" + query["release"]
conf.ignorearch = True
conf.substitutions.update(releasever=query["release"], arch=query["arch"], basearch=query["arch"])
os.makedirs(conf.installroot)
os.makedirs(conf.persistdir)
for name, value in query["options"].items():
    setattr(conf, name, value)
base = dnf.Base(conf)


def open_repositories():
    if not query["repositories"]:
        conf.substitutions.update_from_etc("/")
        base.read_all_repos()
    for index, each in enumerate(query["repositories"]):
        base.repos.add_new_repo("repository-%d" % index, conf, [each["url"]], gpgcheck=not each["trusted"], gpgkey=each["keys"])
    for repository in base.repos.iter_enabled():
        repository.skip_if_unavailable = False
    base.fill_sack(load_system_repo=False)


def with_dependencies(names=(), packages=()):
    base.reset(goal=True)
    for name in names:
        base.install(name)
    for package in packages:
        base.package_install(package)
    base.resolve()
    return set(base.transaction.install_set)


def already_on_mirror():
    digests = set(query["onMirror"])
    installed = list({name for system in query["systems"] for name in system})
    return {each for each in base.sack.query().available().filter(name=installed) if "%s:%s" % each.returnIdSum() in digests}


def verify(package):
    status, cause = base.package_signature_check(package)
    if status == 1:
        base.package_import_key(package, askcb=lambda *key: True)
    elif status != 0:
        raise dnf.exceptions.Error(cause)


def newest_fix(package):
    fixes = [
        (advisory.id, fixed.evr)
        for advisory in package.get_advisories(hawkey.LT | hawkey.EQ) if advisory.type == hawkey.ADVISORY_SECURITY
        for fixed in advisory.packages
        if (fixed.name, fixed.arch) == (package.name, package.arch) and base.sack.evr_cmp(fixed.evr, package.evr) <= 0
    ]
    return next((fix for fix in fixes if all(base.sack.evr_cmp(fix[1], other) >= 0 for _, other in fixes)), None)


def describe(package, replaces):
    fix = newest_fix(package)
    is_fix = fix is not None and (base.sack.evr_cmp(fix[1], replaces) > 0 if replaces else base.sack.evr_cmp(fix[1], package.evr) == 0)
    own = {"name": package.name, "architecture": package.arch}
    return {
        **own, "version": package.evr, "file": package.localPkg(), "isSecurityFix": is_fix,
        **({"replaces": replaces} if replaces else {}),
        **({"fix": {**own, "advisory": fix[0], "version": fix[1]}} if fix else {}),
    }


def main():
    open_repositories()
    newest = {each.name: each for each in base.sack.query().available().filter(arch=[query["arch"], "noarch"]).latest()}
    wanted = with_dependencies(names=query["names"]) | already_on_mirror()
    replaced, unknown = {}, set()
    # One at a time, since two machines may have packages that conflict.
    for installed in query["systems"]:
        unknown |= installed.keys() - newest.keys()
        updates = [newest[name] for name in installed.keys() & newest.keys() if base.sack.evr_cmp(newest[name].evr, installed[name]) > 0]
        for update in updates:
            replaced.setdefault(update, installed[update.name])
        if updates:
            wanted |= with_dependencies(packages=updates)
    base.download_packages(list(wanted))
    for package in wanted:
        verify(package)
    packages = [describe(package, replaced.get(package)) for package in sorted(wanted)]
    json.dump({"packages": packages, "unknown": sorted(unknown)}, open("answer.json", "w"))


try:
    main()
except dnf.exceptions.Error as error:
    sys.exit(str(error))
`;
