"""Two model-written lists that correct a mined lexicon."""

from revsum.opinions.words import singular

_VAGUE = """
    answer area back beginning change course date evening folk former front girl gray grey group guy help hour inside
    lady later latter life line look middle money note order outside people piece previous purple ready regular send set
    side situation six start summer took visit week women yellow
"""
VAGUE = frozenset(map(singular, _VAGUE.split()))
"""Words that reviewers judge but that name no aspect by themselves: "life", unlike "battery life"."""

_COMMON = """
    absorbency accuracy acting adapter air_conditioning alarm antenna app appointment arch_support armrest assembly
    balcony basket beach blade blanket bluetooth bolts bottle brakes brightness bristles brush buckle bulb canister cap
    capacity carafe carpet charging clasp classes cleaning cleanliness clock comfort connection container coverage cup
    cushion dentist dialogue dispenser doctor drawer driver durability earbuds elevator equipment estimate fan firmware
    foam formula frame front_desk gasket gauge gears glue haircut handle headband heat heater heel hinge holder hook
    hose housekeeping ink insole installation insulation jar keyboard keys knife laces latch lid lock magnet mattress
    mechanic mesh mirror motor mount mouse narrator noise_cancelling nozzle pad pages paint paper pen pillow port power
    pump rack reception refund remote repair reservation ring screws shelf shower signal sheets spout stability stem
    storage stylist suction support tank technician temperature timer tip tires toe_box towels traction trackpad tray
    tube valve velcro ventilation waiting_room warranty website wheels wrapping zip
"""
COMMON_ASPECTS = [aspect.replace("_", " ") for aspect in _COMMON.split()]
"""Of kinds of product that the shipped lexicons' reviews do not cover."""
