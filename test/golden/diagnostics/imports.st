import "other.st"

fn twin(x) { return x }

kernel k(x: f32[4]) -> (y: f32[4]) { return halved(x) }

# $ stc opt %s
# ! imports.st:1:8: error: cannot read 'other.st': No such file or directory
# ! import "other.st"
# !        ^~~~~~~~~~
# status 1

# $ printf 'fn twin(x) { return x }\nfn halved(x) {\n  return x // 2\n}\n' > other.st; stc opt %s
# ! imports.st:3:4: error: there is already a fn named 'twin'
# ! fn twin(x) { return x }
# !    ^~~~
# ! other.st:1:4: note: the first one is here
# ! fn twin(x) { return x }
# !    ^~~~
# ! other.st:3:12: error: '//' is not defined for f32
# !   return x // 2
# !            ^~
# ! fix: write floor(a / b), or cast it: i32(x)
# ! imports.st:5:45: note: in 'halved', called here
# ! kernel k(x: f32[4]) -> (y: f32[4]) { return halved(x) }
# !                                             ^~~~~~
# status 1

# $ echo 'import other' > other.st; stc opt %s
# ! imports.st:5:45: error: unknown function 'halved'
# ! kernel k(x: f32[4]) -> (y: f32[4]) { return halved(x) }
# !                                             ^~~~~~
# ! other.st:1:8: error: expected a path in quotes, found 'other'
# ! import other
# !        ^~~~~
# ! fix: write it as: import "norms.st"
# status 1
