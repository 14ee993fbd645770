defaults: [job, _self_]

input: ???            # a table of texts or of features; or a picture, a folder of pictures, or a table of their paths
out: predictions.csv
store: store
method: ${oc.select:named_method,vanilla}  # its name, as the report gives it
seed: null            # null is the method's lowest
study: null           # where several studies have the method: one's name, or the start of its key
device: auto          # cpu, cuda
text_column: null     # how to read a table; null is as in training
image_column: null
encoding: null
quotes: null
columns: null         # the columns of a file that has no header, such as [text]
