# The user's git settings where reads are denied by default.
load "$TESTS/lib/common"

@test "code-strict commits with the user's git settings, their includes and their ignores" {
    export XDG_CONFIG_HOME=$OUTSIDE/config
    mkdir -p ~/dotfiles "$XDG_CONFIG_HOME/git"
    printf '[include]\n\tpath = "~/dotfiles/my name" # who\n' >~/dotfiles/gitconfig
    ln -s dotfiles/gitconfig ~/.gitconfig
    printf '[user]\nname = Ada\n[includeIf "gitdir:/"]\npath = mail\n' >~/dotfiles/'my name'
    printf '[user]\nemail = ada@a.test\n' >~/dotfiles/mail
    printf '[core]\nexcludesfile = ~/ignores\n' >"$XDG_CONFIG_HOME/git/config"
    echo '*.log' >~/ignores
    echo other >~/dotfiles/other
    git init -q && touch file a.log
    picket -t code-strict -- sh -c 'git add . && git commit -qm one'
    assert_equal "$(git log --format='%an %ae') $(git ls-files)" 'Ada ada@a.test file'
    run ! picket -t code-strict -- cat ~/dotfiles/other
}

@test "git's settings open no denied file, and none that a writable include names" {
    mkdir ~/.aws
    touch ~/.aws/config ~/named ~/planted ~/linked
    printf '[include]\npath = %s\n' ~/.aws/config ~/named "$PROJECT"/{shared,link} >~/.gitconfig
    printf '[include]\npath = ~/planted\n' >shared
    ln -s ~/linked link
    picket -t code-strict -- cat ~/named
    run ! picket -t code-strict -- cat ~/.aws/config
    run ! picket -t code-strict -- cat ~/planted
    run ! picket -t code-strict -- cat ~/linked
}
