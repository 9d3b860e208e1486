# Lists the commands that PowerShell's own parser finds in each script on stdin. Nothing is run.
# NUL ends a script, RS a command and US a word. A word that is not plain text is SUB.
using namespace System.Management.Automation.Language

function Get-Words($node) {
    if ($node -is [StringConstantExpressionAst]) { $node.Value }
    elseif ($node -is [ConstantExpressionAst]) { $node.Extent.Text }
    elseif ($node -is [ArrayLiteralAst]) { foreach ($item in $node.Elements) { Get-Words $item } }
    elseif ($node -isnot [CommandParameterAst]) { "`u{1a}" }
    elseif ($node.Argument) { "-$($node.ParameterName):" + ((Get-Words $node.Argument) -join "`u{1f}") }
    else { "-$($node.ParameterName)" }
}

[Console]::InputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new()
foreach ($text in [Console]::In.ReadToEnd().Split("`0")) {
    $errors = $null
    $tree = [Parser]::ParseInput($text, [ref]$null, [ref]$errors)
    $commands = foreach ($command in $tree.FindAll({ $args[0] -is [CommandAst] }, $true)) {
        if ($command.CommandElements[0] -is [ConstantExpressionAst]) {
            $(foreach ($element in $command.CommandElements) { Get-Words $element }) -join "`u{1f}"
        }
    }
    [Console]::Out.Write($(if ($errors) { 'invalid' } else { $commands -join "`u{1e}" }) + "`0")
}
